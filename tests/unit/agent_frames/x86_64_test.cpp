// Recognising x86-64 frames: the decoder against objdump, and rules against what the instructions
// say.
#include <algorithm>

#include "agent/jvmti/frames/table_maker.h"
#include "agent/jvmti/frames/x86_64/decoder.h"
#include "tests/support/catch.h"
#include "tests/unit/agent_frames/captured_code.h"

namespace jitagent::test::x86 {
namespace {

using namespace jvmti::frames;

// The caller's rsp, the return address and the caller's rbp.
const std::string kAfterCallText = "rsp+8 [rsp+0] rbp+0";
const std::string kRbpFrame = "rbp+16 [rbp+8] [rbp+0]";
const std::string kInterpreterFrame = "[rbp-8] [rbp+8] [rbp+0]";

constexpr std::array kCapturedJdks = {8, 11, 17, 21, 25};

const std::vector<CapturedCode>& x86_code(int jdk) {
  return captured_code({Architecture::kX86_64, jdk});
}

const CapturedCode& x86_code(int jdk, std::string_view part) {
  return captured_code({Architecture::kX86_64, jdk}, part);
}

std::string rule_at(const RuleList& rules, size_t offset) {
  return describe_rule_at(Architecture::kX86_64, rules, offset);
}

std::string rule_before(const CapturedCode& code, size_t index) {
  return rule_at(code.rules(), code.instructions.at(index).offset);
}

std::string rsp_frame(uint32_t size) {
  return "rsp+" + std::to_string(size) + " [rsp+" + std::to_string(size - 8) + "] [rsp+" +
         std::to_string(size - 16) + "]";
}

// With the return address and rbp, from the prologue's text.
uint32_t frame_size(const CapturedCode& method) {
  const size_t sub = method.index_of("sub rsp,");
  const bool pushes = sub > 0 && (method.instructions[sub - 1].text == "push rbp" ||
                                  method.instructions[sub - 1].text == "mov rbp,rsp");
  return std::stoul(method.instructions[sub].text.substr(8), nullptr, 16) + (pushes ? 16 : 8);
}

std::vector<size_t> find_all(const std::vector<uint8_t>& bytes, std::string_view hex) {
  const std::vector<uint8_t> wanted = from_hex(hex);
  std::vector<size_t> found;
  for (auto at = bytes.begin();
       (at = std::search(at, bytes.end(), wanted.begin(), wanted.end())) != bytes.end(); ++at) {
    found.push_back(at - bytes.begin());
  }
  return found;
}

RuleList rules_of(op_code_kind kind, std::string_view hex, std::string_view name = "") {
  return recognise_frames(Architecture::kX86_64, kind, name, from_hex(hex));
}

TEST_CASE("the decoder agrees with objdump") {
  const int jdk = GENERATE(from_range(kCapturedJdks));
  size_t checked = 0;
  for (const CapturedCode& code : x86_code(jdk)) {
    // Stubs that are reported with room to spare end in stale bytes.
    if (code.kind == OP_CODE_INTERPRETER || code.name.find("table stub") != std::string::npos ||
        code.name.find("mask") != std::string::npos) {
      continue;
    }
    for (const auto& [offset, length, text] : code.instructions) {
      if (text.starts_with(".byte")) continue;
      CAPTURE(jdk, code.name, offset, text);
      const CodeBytes bytes = CodeBytes(code.bytes).subspan(offset);
      const Instruction decoded = x86_64::decode(bytes, 0);
      REQUIRE(decoded.length == length);
      REQUIRE(x86_64::decode(bytes.first(length - 1), 0).operation == Operation::kInvalid);

      const std::string operands = text.substr(text.find(' ') + 1);
      const bool writes = !text.starts_with("cmp") && !text.starts_with("test");
      REQUIRE(((decoded.written & bit(x86_64::kRsp)) != 0) ==
              (writes && operands.starts_with("rsp,")));
      if (writes && (operands.starts_with("rbp,") || operands.starts_with("ebp,"))) {
        REQUIRE((decoded.written & bit(x86_64::kRbp)) != 0);
      }
      ++checked;
    }
  }
  CHECK(checked > 1000);
}

TEST_CASE("a method has no frame at its entry and its returns, and all of it at its calls") {
  const int jdk = GENERATE(from_range(kCapturedJdks));
  for (const CapturedCode& method : x86_code(jdk)) {
    if (method.kind != OP_CODE_COMPILED) continue;
    CAPTURE(jdk, method.name);
    const RuleList rules = method.rules();
    CHECK(rule_at(rules, 0) == kAfterCallText);
    const size_t prologue = method.index_of("sub rsp,");
    const std::string body = prologue > 0 && method.instructions[prologue - 1].text == "mov rbp,rsp"
                                 ? kRbpFrame
                                 : rsp_frame(frame_size(method));
    const bool may_use_rbp = method.name.ends_with("+fp");

    for (size_t i = prologue; i < method.instructions.size(); ++i) {
      const auto& [offset, length, text] = method.instructions[i];
      CAPTURE(offset, text);
      if (text == "ret") CHECK(rule_at(rules, offset) == kAfterCallText);
      if (text == "pop rbp") CHECK(rule_at(rules, offset + length) == kAfterCallText);
      if (!text.starts_with("call")) continue;
      const std::string at_call = rule_at(rules, offset + length - 1);
      if (may_use_rbp && at_call == kRbpFrame) continue;
      // JDK 8 saves all sixteen registers before it reports a fatal error.
      const bool is_fatal = i >= 2 && method.instructions[i - 2].text == "mov rdx,rsp";
      CHECK(at_call == (is_fatal ? rsp_frame(frame_size(method) + 16 * 8) : body));
    }
  }
}

TEST_CASE("a prologue and an epilogue change the rule with each instruction") {
  const CapturedCode& method = x86_code(GENERATE(from_range(kCapturedJdks)), "c1Passes");
  const size_t push = method.index_of("push rbp");
  const size_t pop = method.index_of("pop rbp");
  CHECK(rule_before(method, push) == kAfterCallText);
  CHECK(rule_before(method, push + 1) == rsp_frame(16));
  CHECK(rule_before(method, push + 2) == rsp_frame(frame_size(method)));
  CHECK(rule_before(method, pop - 1) == rsp_frame(frame_size(method)));
  CHECK(rule_before(method, pop) == rsp_frame(16));
}

TEST_CASE("out-of-line code has the frame of the place that leads to it") {
  const CapturedCode& method = x86_code(GENERATE(17, 21, 25), "c1StackArguments");
  // The poll at the return is taken with the frame gone.
  const std::string& poll = method.instructions[method.index_of("ja ")].text;
  CHECK(rule_at(method.rules(), std::stoul(poll.substr(3), nullptr, 16)) == kAfterCallText);
}

TEST_CASE("a static call stub adds a return address, but no frame of its own") {
  const CapturedCode& method = x86_code(GENERATE(from_range(kCapturedJdks)), "c1StackArguments");
  CHECK(rule_before(method, method.index_of("movabs rbx,", method.index_of("hlt") - 1)) ==
        rsp_frame(frame_size(method) + 8));
}

TEST_CASE("indexOf's frame is found through the rsp that it saved on the stack") {
  const CapturedCode& method = x86_code(GENERATE(from_range(kCapturedJdks)), "c2Search");
  const size_t restore = method.index_of("pop rsp");
  const uint32_t size = frame_size(method);
  CHECK(rule_before(method, restore)
            .starts_with("[rsp+0]+" + std::to_string(size) + " [[rsp+0]+" +
                         std::to_string(size - 8) + "]"));
  CHECK(rule_before(method, restore + 1) == rsp_frame(size));
}

TEST_CASE("a method whose entry was patched keeps its rules") {
  const int jdk = GENERATE(from_range(kCapturedJdks));
  CapturedCode method = x86_code(jdk, GENERATE("c1Passes", "c2Top", "c2Thrower", "c2Locked"));
  CAPTURE(jdk, method.name);
  const RuleList before = method.rules();
  size_t first = method.index_of("sub rsp,");
  if (first >= 2 && method.instructions[first - 1].text == "push rbp") first -= 2;
  const uint32_t entry = method.instructions[first].offset;
  std::copy_n(from_hex("e9 00 00 00 f0").begin(), 5, method.bytes.begin() + entry);

  const RuleList after = method.rules();
  CHECK(rule_at(after, entry) == kAfterCallText);
  for (size_t offset = entry + 7; offset < method.bytes.size(); ++offset) {
    REQUIRE(rule_at(after, offset) == rule_at(before, offset));
  }
}

TEST_CASE("the interpreter's frame is followed while it is built and removed") {
  const int jdk = GENERATE(from_range(kCapturedJdks));
  CAPTURE(jdk);
  const CapturedCode& interpreter = x86_code(jdk, "Interpreter");
  const RuleList rules = interpreter.rules();

  // push rax; push rbp; mov rbp, rsp; push r13
  const std::vector<size_t> setups = find_all(interpreter.bytes, "50 55 48 8b ec 41 55");
  CHECK(setups.size() >= 4);
  for (const size_t setup : setups) {
    CHECK(rule_at(rules, setup) == "r13+0 rax+0 rbp+0");
    CHECK(rule_at(rules, setup + 1) == "r13+0 [rsp+0] rbp+0");
    CHECK(rule_at(rules, setup + 2) == "r13+0 [rsp+8] [rsp+0]");
    CHECK(rule_at(rules, setup + 5) == "r13+0 [rbp+8] [rbp+0]");
    CHECK(rule_at(rules, setup + 7) == kInterpreterFrame);
  }
  // pop r13; mov rsp, rbx
  const std::vector<size_t> returns = find_all(interpreter.bytes, "41 5d 48 8b e3");
  CHECK(returns.size() >= 5);
  for (const size_t pop : returns) {
    CHECK(rule_at(rules, pop) == "rbx+0 [rsp+0] rbp+0");
    CHECK(rule_at(rules, pop + 2) == "rbx+0 r13+0 rbp+0");
    CHECK(rule_at(rules, pop + 5) == "rsp+0 r13+0 rbp+0");
  }
  // jmp [r10 + rbx * 8], the dispatch to the next bytecode
  const std::vector<size_t> dispatches = find_all(interpreter.bytes, "41 ff 24 da");
  CHECK(dispatches.size() > 200);
  const auto count = [&](const std::string& rule) -> size_t {
    return std::count_if(dispatches.begin(), dispatches.end(),
                         [&](size_t at) { return rule_at(rules, at) == rule; });
  };
  CHECK(count(kInterpreterFrame) == dispatches.size() - 1);
  CHECK(count("? ? ?") == 1);  // a debugger's PopFrame goes on in the caller's frame
}

TEST_CASE("stubs are traced from the way they are entered") {
  const int jdk = GENERATE(from_range(kCapturedJdks));
  CAPTURE(jdk);
  const auto rule_at_first = [jdk](std::string_view name, std::string_view instruction) {
    const CapturedCode& stub = x86_code(jdk, name);
    return rule_before(stub, stub.index_of(instruction));
  };
  CHECK(rule_at_first("call_stub", "call") == kRbpFrame);
  CHECK(rule_at_first("call_stub", "ret") == kAfterCallText);
  CHECK(rule_at_first("arraycopy", "leave") == kRbpFrame);
  CHECK(rule_at_first("itable stub", "jmp QWORD") == kAfterCallText);
  const CapturedCode& pushing = x86_code(jdk, "slow_subtype_check");
  CHECK(rule_before(pushing, pushing.index_of("push") + 2) == "rsp+24 [rsp+16] rbp+0");
  CHECK(rule_at_first("_linkToStatic", "push") == "r13+0 rax+0 rbp+0");
  CHECK(rule_at_first("ExceptionBlob", "push rdx") == "rsp+0 rdx+0 rbp+0");
  CHECK(rule_at_first("ExceptionBlob", "call") == rsp_frame(16));
  CHECK(rule_at_first("handle_exception_from_callee", "call") == kRbpFrame);
  CHECK(rule_at_first("handle_exception_from_callee", "leave") == "? ? ?");
  CHECK(rule_at_first("I2C/C2I", "jmp r11").ends_with("[rsp+0] rbp+0"));
  CHECK(rule_at_first("I2C/C2I", "call").find('?') == std::string::npos);
  CHECK(rule_at_first("I2C/C2I", "jmp rcx").ends_with("[rsp+0] rbp+0"));
  CHECK(x86_code(jdk, "float_sign_mask").rules().empty());
}

TEST_CASE("code that does not add up gets no rules") {
  const auto kind = GENERATE(OP_CODE_COMPILED, OP_CODE_STUB);
  CHECK_FALSE(rules_of(kind, "55 74 01 90 5d c3").empty());
  CHECK(rules_of(kind, "").empty());
  CHECK(rules_of(kind, "55 c3").empty());                    // returns with a frame
  CHECK(rules_of(kind, "55 5d").empty());                    // runs off its end
  CHECK(rules_of(kind, "74 01 50 ff e0").empty());           // paths with two frame sizes meet
  CHECK(rules_of(kind, "50 75 fd f4").empty());              // a loop that grows the stack
  CHECK(rules_of(kind, "74 01 b8 00 00 00 00 c3").empty());  // a branch into an instruction
  CHECK(rules_of(kind, "62 f4 7c 18 ff f1 c3").empty());     // APX's push2
  CHECK(rules_of(OP_CODE_INTERPRETER, "55 48 8b ec c9 c3").empty());
}

TEST_CASE("dead code does not spoil the paths that it joins") {
  // As C2's String.compareTo: push rcx; jne L; pop rax; jmp done; (dead) jmp L; L: pop rcx; done:
  const RuleList rules =
      rules_of(OP_CODE_COMPILED, "55 48 83 ec 10  51 75 05 58 eb 03 eb 00 59  48 83 c4 10 5d c3");
  CHECK(rule_at(rules, 13) == rsp_frame(40));
  CHECK(rule_at(rules, 14) == rsp_frame(32));
}

TEST_CASE("rules end where the way to the caller is lost") {
  // nop; sub rsp, rax; call rbx; hlt
  const RuleList rules = rules_of(OP_CODE_STUB, "90 48 2b e0 ff d3 f4");
  CHECK(rule_at(rules, 1) == kAfterCallText);
  CHECK(rule_at(rules, 4) == "? ? ?");
}

TEST_CASE("code without a table is counted") {
  TableMaker maker;
  const auto make = [&](op_code_kind kind, std::string_view hex) {
    const std::vector<uint8_t> bytes = from_hex(hex);
    op_function function{};
    function.name = "f";
    function.kind = kind;
    function.vma = 0x7f0000000000;
    function.code = bytes.data();
    function.code_size = bytes.size();
    return maker.make(function);
  };
  CHECK(make(OP_CODE_COMPILED, "c3") != nullptr);
  CHECK(make(OP_CODE_COMPILED, "55 c3") == nullptr);
  CHECK(make(OP_CODE_STUB, "55 c3") == nullptr);
  CHECK(make(OP_CODE_STUB, "06") == nullptr);
  CHECK(maker.counts().tables == 1);
  CHECK(maker.counts().unknown_methods == 1);
  CHECK(maker.counts().unknown_stubs == 2);
}

}  // namespace
}  // namespace jitagent::test::x86
