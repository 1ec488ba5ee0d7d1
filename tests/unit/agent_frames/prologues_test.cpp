// Without tables, jitagent reads frame pointers off prologues. The agent's rules are its check.
#include "tests/support/catch.h"
#include "tests/unit/agent_frames/captured_code.h"
#include "tools/unwind/prologue.h"

namespace jitagent::test {
namespace {

using unwind::FramePointer;

const unwind::PrologueReader& kArmPrologues = unwind::aarch64::kPrologueReader;

TEST_CASE("x86-64: a frame pointer is not followed where the agent's rule has no frame") {
  const int jdk = GENERATE(8, 11, 17, 21, 25);
  const unwind::PrologueReader& prologues = unwind::x86_64::kPrologueReader;
  size_t instructions = 0;
  size_t followed = 0;
  for (const CapturedCode& code : captured_code({Architecture::kX86_64, jdk})) {
    // The routines that ghash calls within itself share its frame.
    if (code.kind == OP_CODE_INTERPRETER || code.name.starts_with("ghash")) continue;
    const jvmti::frames::RuleList rules = code.rules();
    if (rules.empty()) continue;
    for (const auto& [offset, length, text] : code.instructions) {
      if (text == "hlt") continue;
      CAPTURE(jdk, code.name, offset, text);
      const bool is_set =
          prologues.frame_pointer_by_prologue({code.bytes, offset, true}) == FramePointer::kSet;
      if (is_set) {
        CHECK_FALSE(prologues.may_be_leaving(code.bytes, offset));
        CHECK(describe_rule_at(Architecture::kX86_64, rules, offset) != "rsp+8 [rsp+0] rbp+0");
      }
      if (!code.name.ends_with("+fp")) continue;
      ++instructions;
      followed += is_set ? 1 : 0;
    }
  }
  CHECK(followed > instructions * 7 / 10);
}

// Where the caller's sp is, in the words of describe_rule_at.
std::string describe_cfa(const unwind::Rules& rules) {
  const unwind::Operation& sum = rules.cfa.at(0);
  return (sum.number == OP_AARCH64_SP ? "sp+" : "x29+") + std::to_string(sum.number2) + " ";
}

TEST_CASE("aarch64: a frame pointer is followed only where the agent's rule agrees") {
  const int jdk = GENERATE(11, 17, 21, 25);
  size_t instructions = 0;
  size_t followed = 0;
  for (const CapturedCode& code : captured_code({Architecture::kAarch64, jdk})) {
    if (code.kind != OP_CODE_COMPILED && !code.name.starts_with("call_stub") &&
        !code.name.starts_with("I2C/C2I")) {
      continue;
    }
    const jvmti::frames::RuleList rules = code.rules();
    for (const auto& [offset, length, text] : code.instructions) {
      // Padding, and the trap in front of an OSR entry, never run.
      if (text.starts_with("udf") || text.starts_with("brk") || text == "nop") continue;
      const std::string right = describe_rule_at(Architecture::kAarch64, rules, offset);
      const unwind::UntabledCode interrupted = {code.bytes, offset, true};
      const std::optional<unwind::Rules> found = kArmPrologues.frame_pointer_rules(interrupted);
      const bool is_set =
          kArmPrologues.frame_pointer_by_prologue(interrupted) == FramePointer::kSet;
      if ((found && !right.starts_with(describe_cfa(*found))) ||
          (is_set && right != "x29+16 [x29+8] [x29+0]")) {
        FAIL(jdk << " " << code.name << " at " << offset << ", " << text << ": " << right);
      }
      if (!code.name.ends_with("+fp")) continue;
      ++instructions;
      followed += found ? 1 : 0;
    }
  }
  CHECK(followed > instructions * 8 / 10);
}

TEST_CASE("aarch64: a C compiler's frame record lies at the bottom of its frame") {
  // paciasp; stp x29, x30, [sp, #-48]!; mov x29, sp; bl; ldp x29, x30, [sp], #48; autiasp; ret
  const std::vector<uint8_t> code =
      from_hex("3f2303d5 fd7bbda9 fd030091 00010094 fd7bc3a8 bf2303d5 c0035fd6");
  const auto cfa_at = [&](uint64_t offset, bool interrupted) {
    const auto rules = kArmPrologues.frame_pointer_rules({code, offset, interrupted});
    return rules ? describe_cfa(*rules) : "none";
  };
  CHECK(cfa_at(4, true) == "sp+0 ");
  CHECK(cfa_at(8, true) == "sp+48 ");
  CHECK(cfa_at(15, false) == "x29+48 ");
  CHECK(cfa_at(20, true) == "none");
  CHECK(cfa_at(24, true) == "sp+0 ");
}

TEST_CASE("aarch64: an entry of the PLT has no frame, unless it is the first") {
  // stp x16, x30, [sp, #-16]!; then twice adrp x16; ldr x17, [x16]; add x16, x16, #0; br x17
  const std::string entry = "10000090 110240f9 10020091 20021fd6";
  const std::vector<uint8_t> plt = from_hex("f07bbfa9" + entry + entry);
  for (uint64_t offset = 4; offset < plt.size(); offset += 4) {
    const auto rules = kArmPrologues.frame_pointer_rules({plt, offset, true});
    CHECK((rules ? describe_cfa(*rules) : "none") == (offset < 20 ? "none" : "sp+0 "));
  }
}

}  // namespace
}  // namespace jitagent::test
