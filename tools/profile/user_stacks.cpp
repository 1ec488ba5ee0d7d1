#include "tools/profile/user_stacks.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "tools/base/text.h"

namespace jitagent::profile {
namespace {

using attribute::Location;
using perf_data::CpuMode;
using perf_data::UserRegisters;
using unwind::Ending;

constexpr uint64_t kLargestCopy = 65528;
// A few stacks always end early. Advice starts at one in this many.
constexpr uint64_t kCutShareDivisor = 50;
constexpr uint64_t kNoRuleShareDivisor = 10;

// A perf that was killed has not said. Such a recording is seldom read on another kind of machine.
std::string architecture_of(const perf_data::Metadata& metadata) {
  utsname host{};
  return metadata.architecture.empty() && uname(&host) == 0 ? host.machine : metadata.architecture;
}

std::optional<unwind::Code> code_at(const Location& location, uint64_t runtime_addr) {
  if (location.kind == Location::Kind::kElsewhere) return std::nullopt;
  unwind::Code code;
  if (location.body != nullptr) {
    code.dump = &location.dump->dump();
    code.function = &location.dump->function_of(*location.body);
    code.address = runtime_addr - location.body->begin;
  } else if (location.kind == Location::Kind::kNative) {
    code.image = location.image;
    code.address = location.elf_addr.value_or(UINT64_MAX);
  }
  return code;
}

}  // namespace

UserStacks::UserStacks(attribute::Locator& locator, const perf_data::Metadata& metadata)
    : locator_(locator) {
  if (const unwind::Machine* machine = unwind::find_machine(architecture_of(metadata))) {
    unwinder_.emplace(*machine);
  }
}

void UserStacks::complete(const perf_data::Sample& sample, const attribute::Process& process,
                          CallChain& chain) {
  // Kernel threads have no user registers, and a guest's stack is not the one that was copied.
  const bool on_host = sample.mode == CpuMode::kUser || sample.mode == CpuMode::kKernel;
  if (sample.user_stack_room == 0 || sample.user_registers.abi == UserRegisters::kNone ||
      !on_host) {
    return;
  }
  if (!unwinder_ || sample.user_registers.abi != UserRegisters::k64Bit) {
    ++unsupported_;
    return;
  }

  process_ = &process;
  time_ns_ = sample.time_ns;
  const Ending ending =
      unwinder_->unwind(sample.user_registers, sample.user_stack, *this, addresses_);
  const bool copy_fell_short = sample.user_stack.size() < sample.user_stack_room;
  ++(ending == Ending::kStackCopy && copy_fell_short ? unreadable_
                                                     : endings_[static_cast<size_t>(ending)]);
  copy_size_ = std::max(copy_size_, sample.user_stack_room);

  while (chain.frames.size() > 1 && chain.frames.back().mode == CpuMode::kUser) {
    chain.frames.pop_back();
  }
  const size_t already_there = sample.mode == CpuMode::kUser ? 1 : 0;
  for (size_t i = already_there; i < addresses_.size(); ++i) {
    chain.frames.push_back({addresses_[i], CpuMode::kUser});
  }
  chain.recorded_depth = 0;  // neither the kernel's limit nor frame pointers ended this chain
}

std::optional<unwind::Code> UserStacks::find(uint64_t runtime_addr) {
  Known& known = known_[runtime_addr];
  if (known.process != process_ || !known.validity.contains(time_ns_)) {
    known = {process_, {}, {}};
    known.code =
        code_at(locator_.locate(*process_, CpuMode::kUser, runtime_addr, time_ns_, known.validity),
                runtime_addr);
  }
  return known.code;
}

void UserStacks::add_to(Diagnosis& diagnosis) const {
  const uint64_t cut = count_of(Ending::kStackCopy);
  const uint64_t no_jit_rule = count_of(Ending::kNoJitRule);
  const Reason reasons[] = {
      {"stack_copy", "cut by the size of perf's stack copy", cut},
      {"stack_unreadable", "the kernel could not copy all of the stack", unreadable_},
      {"no_jit_rule", "in generated code with no unwinding table or frame pointer", no_jit_rule},
      {"no_native_rule", "in native code with no unwinding table or frame pointer",
       count_of(Ending::kNoRule)},
      {"implausible", "at a caller that cannot be right", count_of(Ending::kImplausible)},
      {"unsupported", "of an architecture that cannot be unwound", unsupported_},
  };
  diagnosis.unwound = diagnosis.unwound_to_root = count_of(Ending::kRoot);
  for (const Reason& reason : reasons) {
    diagnosis.unwound += reason.samples;
    if (reason.samples != 0) diagnosis.short_stack_reasons.push_back(reason);
  }

  if (cut > diagnosis.unwound / kCutShareDivisor) {
    // The kernel shrinks the largest copy a little, to fit the sample's other fields.
    const bool can_grow = copy_size_ < kLargestCopy - 4096;
    diagnosis.warnings.push_back(
        {"stack_copy_too_small",
         fmt::format("perf's stack copy of {} cut {}", counted(copy_size_, "byte"),
                     counted(cut, "stack")),
         can_grow ? fmt::format("Record with `--call-graph dwarf,{}`.",
                                std::min(4 * copy_size_, kLargestCopy))
                  : "It cannot be larger. Keep frame pointers, and record with `-g`."});
  }
  if (no_jit_rule > diagnosis.unwound / kNoRuleShareDivisor) {
    diagnosis.warnings.push_back(
        {"no_unwinding_tables",
         fmt::format("{}% of the stacks break off in generated code",
                     100 * no_jit_rule / diagnosis.unwound),
         "Give a JVM's agent the option unwind=on. Record other runtimes with `-g`."});
  }
  if (unsupported_ != 0) {
    diagnosis.warnings.push_back({"cannot_unwind",
                                  "only stacks of 64-bit x86 and Arm processes can be unwound",
                                  "Keep frame pointers, and record with `-g`."});
  }
}

}  // namespace jitagent::profile
