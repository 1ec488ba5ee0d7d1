// The unwinder on made-up stacks of generated code.
#include <dwarf.h>

#include <deque>

#include "tests/support/catch.h"
#include "tests/support/dump_builder.h"
#include "tools/unwind/unwinder.h"

namespace jitagent::unwind {
namespace {

using namespace std::string_literals;
using test::DumpBuilder;
using x86_64::kRbp;
using Chain = std::vector<uint64_t>;

constexpr uint64_t kSp = 0x7000;
constexpr uint64_t kLeaf = 0x1000;
constexpr uint64_t kCaller = 0x2000;
constexpr uint64_t kUnnamed = 0x3000;  // executable, but in no dump
constexpr uint8_t kR13 = 13;

std::string bytes_of(const std::vector<int>& numbers) {
  std::string bytes;
  for (const int number : numbers) bytes += static_cast<char>(number);
  return bytes;
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (; !hex.empty(); hex.remove_prefix(2)) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(0, 2)), nullptr, 16));
  }
  return bytes;
}

// A process with a dump, and one thread in it.
class Scene : public AddressSpace {
 public:
  explicit Scene(std::string_view architecture = "x86_64") : machine_(*find_machine(architecture)) {
    built_.header();
  }

  DumpBuilder& built() { return built_; }

  // 64 bytes of code, whose table starts from the state just after a call.
  void add_tabled(uint64_t addr, const std::vector<int>& instructions, std::string code = "") {
    const bool is_x86 = machine_.pc == x86_64::kRip;
    const std::string cie =
        built_.u32(0) + "\1zR\0\1\x78"s +
        (is_x86 ? bytes_of({16, 1, 0x1b, DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1})
                : bytes_of({30, 1, 0x1b, DW_CFA_def_cfa, 31, 0}));
    const auto fde_position = static_cast<uint32_t>(4 + cie.size());
    const std::string fde = built_.u32(fde_position + 4) + built_.u32(-(64 + fde_position + 8)) +
                            built_.u32(64) + '\0' + bytes_of(instructions);
    built_.unwinding(built_.u32(cie.size()) + cie + built_.u32(fde.size()) + fde + built_.u32(0));
    code.resize(64);
    built_.load("tabled", addr, code, addr);
  }

  void add_untabled(uint64_t addr, const std::string& code) {
    built_.load("untabled", addr, code + std::string(64 - code.size(), '\x90'), addr);
  }

  void set(unsigned number, uint64_t value) { registers_.set(number, value); }

  Ending unwind(uint64_t pc, const std::vector<uint64_t>& stack) {
    dump_.emplace(built_.open());
    set(machine_.pc, pc);
    set(machine_.sp, kSp);
    const Bytes bytes(reinterpret_cast<const uint8_t*>(stack.data()), 8 * stack.size());
    std::vector<MachineFrame> frames;
    const Ending ending = Unwinder(machine_).unwind(registers_, {kSp, bytes}, *this, frames);
    chain.clear();
    for (const MachineFrame& frame : frames) chain.push_back(frame.runtime_addr);
    return ending;
  }

  CodeAddress* find(uint64_t addr, bool /*interrupted*/) override {
    for (const jitdump::Body& function : dump_->bodies()) {
      const uint64_t offset = addr - function.runtime_addr;
      if (offset < function.size)
        return &found_.emplace_back(CodeAddress{nullptr, &*dump_, &function, offset});
    }
    return addr - kUnnamed < 64 ? &found_.emplace_back() : nullptr;
  }

  Chain chain;

 private:
  const Machine& machine_;
  DumpBuilder built_;
  std::optional<jitdump::Dump> dump_;
  std::deque<CodeAddress> found_;
  Registers registers_;
};

TEST_CASE("a table's rows apply from their own instruction on") {
  Scene scene;
  scene.add_tabled(kLeaf, {DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 24, DW_CFA_remember_state,
                           DW_CFA_advance_loc1, 16, DW_CFA_def_cfa_offset, 8,
                           DW_CFA_advance_loc | 1, DW_CFA_restore_state});
  const auto [offset, slot] =
      GENERATE(table<uint64_t, uint64_t>({{3, 0}, {4, 2}, {19, 2}, {20, 0}, {21, 2}, {63, 2}}));
  CHECK(scene.unwind(kLeaf + offset, {kUnnamed + 1, kUnnamed + 2, kUnnamed + 3}) ==
        Ending::kNoJitRule);
  CHECK(scene.chain == Chain{kLeaf + offset, kUnnamed + slot});
}

TEST_CASE("a call that ends its function belongs to that function") {
  Scene scene;
  scene.add_tabled(kLeaf, {});
  scene.add_tabled(kCaller, {DW_CFA_def_cfa_offset, 16});
  scene.add_tabled(kCaller + 64, {});
  scene.unwind(kLeaf, {kCaller + 64, kUnnamed + 9, kUnnamed + 1});
  CHECK(scene.chain == Chain{kLeaf, kCaller + 63, kUnnamed});
}

TEST_CASE("an interpreter's frame is left through expressions") {
  Scene scene;
  scene.add_tabled(kLeaf, {DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref,  //
                           DW_CFA_expression, 16, 2, DW_OP_breg6, 8});
  scene.add_tabled(kCaller, {});
  scene.set(kRbp, kSp + 8);
  scene.unwind(kLeaf, {kSp + 32, 0, kCaller + 5, kUnnamed + 9, kUnnamed + 1});
  CHECK(scene.chain == Chain{kLeaf, kCaller + 4, kUnnamed});
}

TEST_CASE("only callee-saved registers outlive a frame") {
  const int base = GENERATE(int{kR13}, 0);
  Scene scene;
  scene.add_tabled(kLeaf, {DW_CFA_def_cfa_offset, 0, DW_CFA_register, 16, 1});
  scene.add_tabled(kCaller, {DW_CFA_def_cfa, base, 0});
  scene.set(1, kCaller + 1);
  scene.set(base, kSp + 16);
  const Ending ending = scene.unwind(kLeaf, {0, kUnnamed + 1});
  CHECK(ending == (base == kR13 ? Ending::kNoJitRule : Ending::kImplausible));
  CHECK(scene.chain.size() == (base == kR13 ? 3 : 2));
}

TEST_CASE("a register that an epilogue has popped is taken as it is") {
  Scene scene;
  scene.add_tabled(kLeaf, {DW_CFA_offset | kRbp, 2});
  scene.add_tabled(kCaller, {DW_CFA_def_cfa, kRbp, 16});
  scene.set(kRbp, kSp + 8);
  scene.unwind(kLeaf, {kCaller + 1, 0, kUnnamed + 1});
  CHECK(scene.chain == Chain{kLeaf, kCaller, kUnnamed});
}

TEST_CASE("a chain ends for a reason, with no frame made up") {
  Scene scene;
  const auto ending_with = [&](const std::vector<int>& instructions, uint64_t top) {
    scene.add_tabled(kLeaf, instructions);
    return scene.unwind(kLeaf, {top});
  };
  SECTION("the copy is too short") {
    CHECK(ending_with({DW_CFA_def_cfa_offset, 16}, kUnnamed + 1) == Ending::kStackCopy);
  }
  SECTION("the table knows no rule") {
    CHECK(ending_with({DW_CFA_undefined, 16}, kUnnamed + 1) == Ending::kNoJitRule);
  }
  SECTION("the table is damaged") {
    CHECK(ending_with({DW_CFA_restore_state}, kUnnamed + 1) == Ending::kNoJitRule);
  }
  SECTION("the return address is no code") {
    CHECK(ending_with({}, 0x12345) == Ending::kImplausible);
  }
  SECTION("the frame is far away") {
    scene.set(kRbp, uint64_t{1} << 40);
    CHECK(ending_with({DW_CFA_def_cfa, kRbp, 16}, kUnnamed + 1) == Ending::kImplausible);
  }
  CHECK(scene.chain == Chain{kLeaf});
}

TEST_CASE("a frame that leads to itself is not followed") {
  Scene scene;
  scene.add_tabled(kLeaf, {DW_CFA_def_cfa, kRbp, 8});
  scene.set(kRbp, kSp);
  CHECK(scene.unwind(kLeaf, {kLeaf + 1}) == Ending::kImplausible);
  CHECK(scene.chain.size() == 2);
}

TEST_CASE("frames may overlap, as long as their return addresses lie ever higher") {
  Scene scene;
  scene.add_tabled(kLeaf, {DW_CFA_def_cfa, kRbp, 0, DW_CFA_expression, 16, 2, DW_OP_breg6, 16});
  scene.set(kRbp, kSp - 8);
  scene.unwind(kLeaf, {0, kUnnamed + 1});
  CHECK(scene.chain == Chain{kLeaf, kUnnamed});
}

TEST_CASE("a frame that overlaps its caller's may be interrupted with the return address in lr") {
  Scene scene("aarch64");
  scene.add_tabled(kLeaf, {DW_CFA_def_cfa, 19, 0});
  scene.set(19, kSp - 32);
  scene.set(30, kUnnamed + 1);
  scene.unwind(kLeaf, {0});
  CHECK(scene.chain == Chain{kLeaf, kUnnamed});
}

TEST_CASE("a table of V8's is read") {
  // Node.js 20: push rbp ends at 0xf, and mov rbp, rsp at 0x12.
  const std::string table = from_hex(
      "1800000000000000037a4c520001781002ff1b0c0708900100000000200000002000000054fdffff8802000000"
      "4f0e108602430d0602560d07410e08520c061000000000");
  Scene scene;
  scene.built().unwinding(table).load("JS:*leaf", kLeaf, 0x288);
  scene.set(kRbp, kSp + 16);
  const auto [offset, slot] =
      GENERATE(Catch::Generators::table<uint64_t, uint64_t>({{0xe, 0}, {0xf, 1}, {0x12, 3}}));
  scene.unwind(kLeaf + offset, {kUnnamed + 1, kUnnamed + 2, kUnnamed + 3, kUnnamed + 4});
  CHECK(scene.chain == Chain{kLeaf + offset, kUnnamed + slot});
}

TEST_CASE("frame pointers are followed where the prologue shows one") {
  // The slot of the return address, or 9 where the chain must end.
  const auto [code, offset, slot] = GENERATE(table<std::string, uint64_t, uint64_t>({
      {"90554889e590c3", 1, 0},
      {"90554889e590c3", 2, 1},
      {"90554889e590c3", 5, 3},
      {"90554889e590c3", 6, 0},
      {"55488bec", 4, 3},
      {"554157534883ec18488d6c2428", 13, 3},  // .NET
      {"554157534883ec18488d6c2428", 3, 2},
      {"488b450050", 9, 3},  // its OSR code
      {"55488bec5d493b67280f8700000000c3", 4, 3},
      {"55488bec5d493b67280f8700000000c3", 9, 9},        // a poll between the pop and the return
      {"554157534883ec18488d6c2410", 13, 9},             // rbp points into the middle of the frame
      {"4881ec1800000048896c2410488bec4883c510", 0, 0},  // a small method of HotSpot's C2
      {"4881ec1800000048896c2410488bec4883c510", 7, 9},
      {"4881ec1800000048896c2410488bec4883c510", 15, 3},
      {"554883ec20", 5, 9},  // HotSpot, which uses rbp for anything
  }));
  CAPTURE(code, offset);
  Scene scene;
  scene.add_untabled(kLeaf, from_hex(code));
  scene.set(kRbp, kSp + 16);
  scene.unwind(kLeaf + offset, {kUnnamed + 1, kUnnamed + 2, kUnnamed + 3, kUnnamed + 4});
  CHECK(scene.chain ==
        (slot == 9 ? Chain{kLeaf + offset} : Chain{kLeaf + offset, kUnnamed + slot}));
}

TEST_CASE("an empty table asks for frame pointers") {
  Scene scene;
  scene.built().unwinding("");
  scene.add_untabled(kLeaf, "");
  scene.set(kRbp, kSp);
  scene.unwind(kLeaf, {0, kUnnamed + 1});
  CHECK(scene.chain == Chain{kLeaf, kUnnamed});
}

TEST_CASE("such code has no frame yet if a return address is on top") {
  Scene scene;
  scene.built().unwinding("");
  scene.add_untabled(kLeaf, from_hex("90909090"));
  scene.add_untabled(kCaller, from_hex("554889e5"));
  scene.set(kRbp, kSp + 8);
  scene.unwind(kLeaf + 1, {kCaller + 9, 0, kUnnamed + 1});
  CHECK(scene.chain == Chain{kLeaf + 1, kCaller + 8, kUnnamed});
}

TEST_CASE("on Arm the return address is in a register, or signed on the stack") {
  Scene scene("aarch64");
  scene.add_tabled(kLeaf, {});
  scene.add_tabled(
      kCaller, {DW_CFA_AARCH64_negate_ra_state, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 30, 1});
  scene.set(30, kCaller + 4);
  scene.unwind(kLeaf, {0, uint64_t{0x5a} << 48 | (kUnnamed + 4)});
  CHECK(scene.chain == Chain{kLeaf, kCaller + 3, kUnnamed + 3});
}

TEST_CASE("on Arm a blocked leaf gets its caller only if both calls and the frame confirm it") {
  constexpr uint64_t kOuter = 0x4000;
  constexpr uint32_t kSaveRecord = 0xa9be7bfd, kReturn = 0xd65f03c0, kSystemCall = 0xd4000001;
  const auto call = [](uint64_t from, uint64_t to) -> uint32_t {
    return 0x94000000 | ((to - from) / 4 & 0x3ffffff);
  };
  struct Case {
    uint32_t outer = 0;
    std::array<uint32_t, 4> caller{};
    uint32_t leaf = kSystemCall;
    int return_slot = 3;  // in words below the caller's caller's sp
  };
  const Case right{call(kOuter, kCaller), {kSaveRecord, 0, call(kCaller + 8, kLeaf)}};
  const auto chain_in = [](const Case& shape) {
    Scene scene("aarch64");
    const auto word = [&](uint32_t bits) { return scene.built().u32(bits); };
    scene.add_tabled(kLeaf, {}, word(shape.leaf));
    scene.add_tabled(kCaller, {DW_CFA_def_cfa_offset, 32, DW_CFA_offset | 30, shape.return_slot},
                     word(shape.caller[0]) + word(shape.caller[1]) + word(shape.caller[2]) +
                         word(shape.caller[3]));
    scene.add_tabled(kOuter, {DW_CFA_undefined, 30}, word(shape.outer));
    scene.unwind(kLeaf + 4, {0, uint64_t{0x5a} << 48 | (kOuter + 4), 0, kOuter + 4});
    return scene.chain;
  };
  CHECK(chain_in(right) == Chain{kLeaf + 4, kCaller + 11, kOuter + 3});

  std::vector<Case> wrong(8, right);
  wrong[0].outer = 0xd63f0100;  // through a register
  wrong[1].caller[2] = call(kCaller + 8, kOuter);
  wrong[2].caller = {kReturn, kSaveRecord, right.caller[2]};
  wrong[3].caller[1] = kSaveRecord;
  wrong[4].leaf = kReturn;
  wrong[5].return_slot = 1;
  wrong[6].caller[3] = 0x14000400;  // a tail call
  wrong[7].caller[3] = call(kCaller + 12, kLeaf);
  for (const Case& shape : wrong) CHECK(chain_in(shape) == Chain{kLeaf + 4});
}

TEST_CASE("expressions compute, or give nothing") {
  const auto value_of = [](const std::vector<int>& operations) {
    Registers registers;
    registers.set(x86_64::kRsp, 100);
    const Expression expression = read_expression(ByteReader(as_bytes(bytes_of(operations))));
    return evaluate(expression, registers, std::nullopt, {}).number;
  };
  CHECK(value_of({DW_OP_breg7, 0x7c, DW_OP_lit15, DW_OP_and, DW_OP_lit0, DW_OP_ge, DW_OP_lit3,
                  DW_OP_shl}) == 8);
  CHECK(value_of({DW_OP_const1s, 0xff, DW_OP_bregx, 7, 1, DW_OP_swap, DW_OP_minus}) == 102);
  CHECK(value_of(
            {DW_OP_lit2, DW_OP_dup, DW_OP_mul, DW_OP_plus_uconst, 3, DW_OP_lit1, DW_OP_drop}) == 7);
  CHECK_FALSE(value_of({DW_OP_lit1, DW_OP_plus}));
  CHECK_FALSE(value_of({DW_OP_breg6, 0}));
  CHECK_FALSE(value_of({DW_OP_breg7, 0, DW_OP_deref}));
  CHECK_FALSE(value_of(std::vector<int>(40, DW_OP_lit1)));
  CHECK_THROWS_AS(value_of({DW_OP_skip, 0xfd, 0xff}), Error);
}

}  // namespace
}  // namespace jitagent::unwind
