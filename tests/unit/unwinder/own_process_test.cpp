// The unwinder on real native code, against glibc's unwinder and against libdw.
#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <link.h>
#include <ucontext.h>
#include <unwind.h>

#include <csignal>
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "tests/support/catch.h"
#include "tools/unwind/unwinder.h"

#if defined(__x86_64__)

namespace jitagent::unwind {
namespace {

const Machine& machine() {
  return *find_machine("x86_64");
}

class OwnProcess : public AddressSpace {
 public:
  CodeAddress* find(uint64_t addr, bool /*interrupted*/) override {
    Dl_info info;
    void* found = nullptr;
    if (dladdr1(reinterpret_cast<void*>(addr), &info, &found, RTLD_DL_LINKMAP) == 0) return nullptr;
    const auto* map = static_cast<const link_map*>(found);
    const symbols::FileIdentity identity = {map->l_name[0] == '\0' ? "/proc/self/exe" : map->l_name,
                                            "", 0, 0};
    const auto entry = images_.try_emplace(identity.path, identity, symbols::SearchOptions());
    return &found_.emplace_back(
        CodeAddress{&entry.first->second, nullptr, nullptr, addr - map->l_addr});
  }

 private:
  std::map<std::string, symbols::NativeImage> images_;
  std::deque<CodeAddress> found_;
};

// What perf would record, and the callers that the C++ runtime sees at that moment.
struct Snapshot {
  Registers registers;
  std::array<uint8_t, 65536> stack;
  size_t stack_size = 0;
  std::vector<uint64_t> callers;
};
Snapshot snapshot;

_Unwind_Reason_Code note_frame(_Unwind_Context* context, void* /*unused*/) {
  int interrupted = 0;
  const uint64_t pc = _Unwind_GetIPInfo(context, &interrupted);
  if (pc != 0) snapshot.callers.push_back(interrupted != 0 ? pc : pc - 1);
  return _URC_NO_REASON;
}

void take_snapshot(int /*signal*/) {
  ucontext_t context;
  getcontext(&context);
  const std::pair<unsigned, int> saved[] = {{3, REG_RBX},  {6, REG_RBP},  {7, REG_RSP},
                                            {12, REG_R12}, {13, REG_R13}, {14, REG_R14},
                                            {15, REG_R15}, {16, REG_RIP}};
  for (const auto& [number, index] : saved)
    snapshot.registers.set(number, context.uc_mcontext.gregs[index]);
  // Through the kernel, which stops at the stack's end and is not watched by sanitizers.
  const FileDescriptor memory(open("/proc/self/mem", O_RDONLY));
  snapshot.stack_size =
      std::max<ssize_t>(0, pread(memory.get(), snapshot.stack.data(), snapshot.stack.size(),
                                 context.uc_mcontext.gregs[REG_RSP]));
  snapshot.callers.clear();
  _Unwind_Backtrace(note_frame, nullptr);
}

// Puts optimised frames of the C library and a signal frame below a few of ours.
int compare_and_raise(const void* /*a*/, const void* /*b*/) {
  return std::raise(SIGUSR1);
}

Ending unwind_snapshot(size_t stack_size, std::vector<uint64_t>& chain) {
  OwnProcess process;
  const StackCopy stack = {*snapshot.registers.get(x86_64::kRsp),
                           Bytes(snapshot.stack).first(stack_size)};
  std::vector<MachineFrame> frames;
  const Ending ending = Unwinder(machine()).unwind(snapshot.registers, stack, process, frames);
  chain.clear();
  for (const MachineFrame& frame : frames) chain.push_back(frame.runtime_addr);
  return ending;
}

TEST_CASE("a thread is unwound through a signal to its root, as the C++ runtime does it") {
  const auto previous = std::signal(SIGUSR1, take_snapshot);
  std::thread([] {
    int pair[2] = {};
    std::qsort(pair, 2, sizeof(int), compare_and_raise);
  }).join();
  std::signal(SIGUSR1, previous);
  REQUIRE(snapshot.callers.size() > 8);

  std::vector<uint64_t> chain;
  CHECK(unwind_snapshot(snapshot.stack_size, chain) == Ending::kRoot);
  chain[0] = snapshot.callers[0];  // the two were called from different places in one function
  CHECK(chain == snapshot.callers);

  CHECK(unwind_snapshot(2048, chain) == Ending::kStackCopy);
  REQUIRE(chain.size() < snapshot.callers.size());
  CHECK(std::equal(chain.begin() + 1, chain.end(), snapshot.callers.begin() + 1));
}

struct Section {
  uint64_t addr = 0;
  Bytes bytes;
};

Section section_of(Elf* elf, std::string_view name) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (name != elf_strptr(elf, names, header->sh_name)) continue;
    return {header->sh_addr,
            {static_cast<const uint8_t*>(elf_rawdata(section, nullptr)->d_buf), header->sh_size}};
  }
  return {};
}

// The CFA, the return address and each callee-saved register, on a stack of distinct words.
std::vector<std::optional<uint64_t>> outcome_of(const Rules& rules, uint64_t pc) {
  static const std::vector<uint64_t> words = [] {
    std::vector<uint64_t> numbers(16384);
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = 8 * (numbers.size() - i);
    return numbers;
  }();
  const StackCopy stack = {0, {reinterpret_cast<const uint8_t*>(words.data()), 8 * words.size()}};
  Registers registers;
  for (unsigned number = 0; number < x86_64::kRip; ++number)
    registers.set(number, 1024 * (number + 1));
  registers.set(x86_64::kRip, pc);

  const auto cfa = evaluate(rules.cfa, registers, std::nullopt, stack).number;
  std::vector outcome = {cfa, evaluate(rules.return_address, registers, cfa, stack).number};
  Registers caller = registers;
  for (const RegisterRule& rule : rules.registers) {
    if (!rule.value.empty())
      caller.set(rule.number, evaluate(rule.value, registers, cfa, stack).number);
  }
  for (const unsigned number : {3, 6, 12, 13, 14, 15}) outcome.push_back(caller.get(number));
  return outcome;
}

TEST_CASE("our reading of .eh_frame agrees with libdw's on the C library") {
  OwnProcess process;
  const auto* file =
      process.find(reinterpret_cast<uint64_t>(dlsym(RTLD_NEXT, "gnu_get_libc_version")), true)
          ->image->elf();
  REQUIRE(file != nullptr);
  const Section eh_frame = section_of(file->elf(), ".eh_frame");
  const Section text = section_of(file->elf(), ".text");
  std::mt19937 random(1);
  int compared = 0;
  for (int i = 0; i < 300; ++i) {
    const uint64_t addr = text.addr + random() % text.bytes.size();
    CAPTURE(addr);
    const auto ours = eh_frame_rules(ByteReader(eh_frame.bytes), eh_frame.addr, addr);
    const auto theirs = native_rules(file->module(), addr, machine());
    REQUIRE(ours.has_value() == theirs.has_value());
    if (!ours) continue;
    REQUIRE((outcome_of(*ours, addr) == outcome_of(*theirs, addr)));
    ++compared;
  }
  CHECK(compared > 200);
}

}  // namespace
}  // namespace jitagent::unwind

#endif
