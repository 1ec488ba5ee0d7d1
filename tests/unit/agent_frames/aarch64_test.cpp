// Recognising aarch64 frames: the decoder against objdump, and rules against what the instructions
// say. All of it runs on any machine.
#include <algorithm>
#include <map>
#include <regex>

#include "agent/jvmti/frames/aarch64/decoder.h"
#include "tests/support/catch.h"
#include "tests/unit/agent_frames/captured_code.h"

namespace jitagent::test::arm {
namespace {

using namespace jvmti::frames;

constexpr Architecture kArchitecture = Architecture::kAarch64;
constexpr std::array kJdks = {11, 17, 21, 25};

// The caller's sp, the return address and the caller's x29.
const std::string kAtEntry = "sp+0 x30+0 x29+0";
const std::string kLinkedFrame = "x29+16 [x29+8] [x29+0]";
const std::string kInterpreterFrame = "[x29-8] [x29+8] [x29+0]";
const std::string kNoRule = "? ? ?";

std::string rule_at(const RuleList& rules, size_t offset) {
  return describe_rule_at(kArchitecture, rules, offset);
}

const CapturedCode& piece(int jdk, std::string_view part) {
  return captured_code({kArchitecture, jdk}, part);
}

std::vector<uint8_t> to_bytes(const std::vector<uint32_t>& words) {
  const auto* first = reinterpret_cast<const uint8_t*>(words.data());
  return {first, first + 4 * words.size()};
}

RuleList rules_of(op_code_kind kind, const std::vector<uint32_t>& words) {
  return recognise_frames(kArchitecture, kind, "", to_bytes(words));
}

std::vector<size_t> find_all(CodeBytes code, uint32_t word) {
  std::vector<size_t> found;
  for (size_t offset = 0; offset < code.size(); offset += 4) {
    if (aarch64::word_at(code, offset) == word) found.push_back(offset);
  }
  return found;
}

// The last operand: "#0x30", "#-16]!" or a branch's target.
int64_t last_number(const std::string& text) {
  const size_t start = text.find_last_of("# ") + 1;
  return static_cast<int64_t>(std::stoull(text.substr(start), nullptr, 0));
}

// A second opinion on a method's frame, from objdump's text alone.
struct TextFrame {
  int64_t depth = 0;   // of sp below the caller's
  bool saved = false;  // x29 and lr are in the 16 bytes below the caller's sp
  bool linked = false;
  int64_t x8 = 0;

  void step(const std::string& text) {
    if (text.starts_with("mov x8, #") || text.starts_with("orr x8, xzr, #")) x8 = last_number(text);
    if (text.starts_with("sub sp, sp, ")) depth += text.ends_with("x8") ? x8 : last_number(text);
    if (text.starts_with("add sp, sp, ")) depth -= text.ends_with("x8") ? x8 : last_number(text);
    if (text.ends_with("[sp], x8")) depth -= x8;
    if (text.find("[sp], #") != std::string::npos) depth -= last_number(text);
    if (text.find("[sp, #") != std::string::npos && text.ends_with("!")) depth -= last_number(text);
    if (text == "mov sp, x29") depth = 16;
    if (text.starts_with("stp x29, x30, [sp")) saved = true;
    if (text == "mov x29, sp" || text.starts_with("add x29, sp, #")) {
      linked = saved && depth - 16 == (text.ends_with("sp") ? 0 : last_number(text));
    }
    if (text.starts_with("ldp x29, x30, [sp")) saved = linked = false;
  }

  // Between a small frame's `ldp` and its `add`, the stack and the registers both serve.
  std::vector<std::string> right_rules(bool just_restored) const {
    const std::string cfa = "sp+" + std::to_string(depth);
    const std::string on_stack =
        cfa + " [sp+" + std::to_string(depth - 8) + "] [sp+" + std::to_string(depth - 16) + "]";
    if (linked) return {on_stack, kLinkedFrame};
    if (saved) return {on_stack};
    if (just_restored && depth != 0) return {on_stack, cfa + " x30+0 x29+0"};
    return {cfa + " x30+0 x29+0"};
  }
};

// The frame before each instruction that the method's entries lead to, by its index.
std::map<size_t, TextFrame> follow_text(const CapturedCode& method) {
  std::vector<std::pair<size_t, TextFrame>> pending = {{0, {}}};
  for (size_t i = 1; i < method.instructions.size(); ++i) {
    const bool bangs = method.instructions[i].text.starts_with("sub x9, sp, #0x14, lsl #12");
    if (bangs) pending.emplace_back(i, TextFrame{});
  }
  std::map<size_t, TextFrame> frames;
  while (!pending.empty()) {
    auto [index, frame] = pending.back();
    pending.pop_back();
    for (; index < method.instructions.size() && !frames.contains(index); ++index) {
      const std::string& text = method.instructions[index].text;
      const std::string name = text.substr(0, text.find(' '));
      if (name == "udf" || name == "brk" || name == "dcps1" || name == "hlt") break;
      frames[index] = frame;
      frame.step(text);
      if (name == "b" || name.starts_with("b.") || name.starts_with("cb") ||
          name.starts_with("tb")) {
        pending.emplace_back(static_cast<uint64_t>(last_number(text)) / 4, frame);
      }
      if (name == "b" || name == "b.al" || name == "br" || name == "ret") break;
    }
  }
  return frames;
}

TEST_CASE("aarch64: the decoder agrees with objdump") {
  const int jdk = GENERATE(from_range(kJdks));
  const std::regex reads_only("^(st|cmp|cmn|ccm|tst|cb|tb|b|ret|prfm|dc|msr|ptest)");
  size_t checked = 0;
  for (const CapturedCode& code : captured_code({kArchitecture, jdk})) {
    if (code.kind == OP_CODE_INTERPRETER) continue;
    for (const auto& [offset, length, text] : code.instructions) {
      const Instruction decoded = aarch64::decode(code.bytes, offset);
      if (decoded.length > 4 || text.starts_with(".inst") || length < 4) continue;
      // The lower half of an address reads as anything.
      if (offset + 4 < code.bytes.size() &&
          code.instructions[offset / 4 + 1].text.starts_with("udf"))
        continue;
      const std::string name = text.substr(0, text.find(' '));
      const std::string operands = text.substr(std::min(name.size() + 1, text.size()));
      uint32_t expected = 0;
      const bool is_atomic = name.starts_with("swp") || name.starts_with("ldadd");
      const bool has_status = name.find("xr") != std::string::npos && name.starts_with("st");
      const auto add = [&](size_t at) {
        if (operands.compare(at, 2, "sp") == 0) expected |= bit(31);
        if ((operands[at] == 'x' || operands[at] == 'w') && std::isdigit(operands[at + 1]) != 0) {
          expected |= bit(std::stoul(operands.substr(at + 1)));
        }
      };
      static std::map<std::string, bool> writes_first;
      if (!writes_first.contains(name)) {
        writes_first[name] = has_status || name.starts_with("bf") || name.starts_with("bic") ||
                             !(std::regex_search(name, reads_only) || is_atomic ||
                               name.starts_with("aut") || name.starts_with("pac"));
      }
      if (!operands.empty() && writes_first[name]) add(0);
      if (name.starts_with("ldp") || is_atomic) add(operands.find(", ") + 2);
      if (text.ends_with("!") || text.find("], ") != std::string::npos)
        add(operands.rfind('[') + 1);
      if (decoded.written != expected || decoded.operation == Operation::kInvalid) {
        FAIL(jdk << " " << code.name << " at " << offset << ": " << text);
      }
      ++checked;
    }
  }
  CHECK(checked > 5000);
}

TEST_CASE("aarch64: each instruction of a method has the rule that the code before it implies") {
  const int jdk = GENERATE(from_range(kJdks));
  size_t methods = 0;
  int64_t deepest = 0;
  for (const CapturedCode& method : captured_code({kArchitecture, jdk})) {
    if (method.kind != OP_CODE_COMPILED) continue;
    ++methods;
    CAPTURE(jdk, method.name);
    const RuleList rules = method.rules();
    const std::map<size_t, TextFrame> frames = follow_text(method);
    CHECK(std::any_of(frames.begin(), frames.end(), [](auto& at) { return at.second.saved; }));
    for (const auto& [index, frame] : frames) {
      const auto before = frames.find(index - 1);
      const auto right = frame.right_rules(
          before != frames.end() && frame.depth == before->second.depth &&
          (before->second.saved || method.instructions[index - 1].text.starts_with("mov x8")));
      const std::string rule = rule_at(rules, 4 * index);
      if (std::find(right.begin(), right.end(), rule) == right.end()) {
        FAIL("at " << 4 * index << ", " << method.instructions[index].text << ": " << rule
                   << " instead of " << right.front());
      }
      deepest = std::max(deepest, frame.depth);
    }
    // Handlers and the stubs of call sites follow the last instruction that a branch leads to.
    CHECK(rule_at(rules, method.bytes.size() - 4).ends_with("]"));
  }
  CHECK(methods == 19);
  CHECK(deepest > 4096);
}

TEST_CASE("aarch64: a call site's stubs and the handlers run in the method's frame") {
  const CapturedCode& method = piece(GENERATE(from_range(kJdks)), "c1Passes");
  const RuleList rules = method.rules();
  const size_t call = method.index_of("bl ");
  const std::string body = rule_at(rules, 4 * call);
  CHECK(body.starts_with("sp+"));
  CHECK(body != kAtEntry);
  const size_t first_stub = method.index_of("isb", method.index_of("ret"));
  CHECK(rule_at(rules, 4 * method.index_of("br x8", first_stub)) == body);
  const size_t deoptimizes = method.index_of("adr x30", first_stub);
  CHECK(rule_at(rules, 4 * deoptimizes - 1) == body);

  // Once the call has been resolved, it goes through the stub.
  CapturedCode resolved = method;
  const auto stub = static_cast<uint32_t>(first_stub - call);
  std::copy_n(to_bytes({0x94000000 | stub}).begin(), 4, resolved.bytes.begin() + 4 * long(call));
  CHECK(rule_at(resolved.rules(), 4 * (call + stub)) == body);
}

TEST_CASE("aarch64: a method whose entry was patched keeps its rules") {
  const int jdk = GENERATE(from_range(kJdks));
  CapturedCode method =
      piece(jdk, GENERATE("c1Passes", "c2Top", "c2Locked", "c1Huge", "callNative"));
  CAPTURE(jdk, method.name);
  const RuleList before = method.rules();
  const size_t entry = 4 * (method.index_of("sub x9, sp") - 1);
  const uint32_t patch = GENERATE(0x17f00000, 0xd4bbd5a1);  // b far away; dcps1 #0xdead
  std::copy_n(to_bytes({patch}).begin(), 4, method.bytes.begin() + long(entry));

  const RuleList after = method.rules();
  for (size_t offset = entry + 4; offset < method.bytes.size(); offset += 4) {
    if (rule_at(after, offset) != rule_at(before, offset)) FAIL("they differ at " << offset);
  }
}

TEST_CASE("aarch64: the interpreter's frame is followed while it is built and removed") {
  const auto [jdk, name] = GENERATE(table<int, std::string>({{11, "Interpreter"},
                                                             {17, "Interpreter"},
                                                             {21, "Interpreter"},
                                                             {25, "Interpreter"},
                                                             {25, "Interpreter +pac +zgc"}}));
  CAPTURE(jdk, name);
  const CapturedCode& interpreter = piece(jdk, name);
  const RuleList rules = interpreter.rules();
  const std::string caller_sp = jdk < 21 ? "x13+0" : "x19+0";

  const auto saves = find_all(interpreter.bytes, 0xa9057bfd);  // stp x29, x30, [sp, #80]
  CHECK(saves.size() == 4);
  for (const size_t save : saves) {
    CHECK(rule_at(rules, save) == caller_sp + " x30+0 x29+0");
    CHECK(rule_at(rules, save + 4) == caller_sp + " [sp+88] [sp+80]");
    CHECK(rule_at(rules, save + 8) == caller_sp + " [x29+8] [x29+0]");
    CHECK(rule_at(rules, save + 40) == kInterpreterFrame);
  }
  size_t exits = 0;
  for (const size_t restore : find_all(interpreter.bytes, 0x927cee9f)) {  // and sp, x20, #-16
    const std::string rule = rule_at(rules, restore);
    if (rule.starts_with(caller_sp)) continue;  // the entry of a native method
    CHECK((rule == "x20+0 x30+0 x29+0" || rule == "x9+0 x30+0 x29+0"));
    ++exits;
  }
  CHECK(exits >= 20);
  for (const size_t leave : find_all(interpreter.bytes, 0x910003bf)) {  // mov sp, x29
    CHECK_FALSE(rule_at(rules, leave + 4).starts_with("[x29-8]"));
  }
  // br x9, the dispatch to the next bytecode
  const std::vector<size_t> dispatches = find_all(interpreter.bytes, 0xd61f0120);
  const auto count = [&](const std::string& rule) -> size_t {
    return std::count_if(dispatches.begin(), dispatches.end(),
                         [&](size_t at) { return rule_at(rules, at) == rule; });
  };
  CHECK(dispatches.size() > 200);
  CHECK(count(kInterpreterFrame) == dispatches.size() - 1);
  CHECK(count(kNoRule) == 1);  // a debugger's PopFrame goes on in the caller's frame

  // Math.sqrt builds no frame: fsqrt d0, d0
  CHECK(rule_at(rules, find_all(interpreter.bytes, 0x1e61c000).at(0)) ==
        caller_sp + " x30+0 x29+0");
  // A barrier's frame ends the stack. The interpreter's rule would find a stale lr there.
  for (const size_t link : find_all(interpreter.bytes, 0x910003fd)) {  // mov x29, sp
    CHECK(rule_at(rules, link + 4) == kNoRule);
  }
}

TEST_CASE("aarch64: stubs are traced from the way they are entered") {
  const int jdk = GENERATE(from_range(kJdks));
  CAPTURE(jdk);
  const auto rule_at_first = [jdk](std::string_view name, std::string_view instruction) {
    const CapturedCode& stub = piece(jdk, name);
    return rule_at(stub.rules(), 4 * stub.index_of(instruction));
  };
  for (const char* name : {"call_stub", "call_stub +"}) {
    CHECK(rule_at_first(name, "blr x4") == kLinkedFrame);
    CHECK(rule_at_first(name, "ret") == kAtEntry);
  }
  CHECK(rule_at_first("arraycopy", "mov x29, sp") == "sp+16 [sp+8] [sp+0]");
  CHECK(rule_at_first("arraycopy", "bl ") == kLinkedFrame);
  CHECK(rule_at_first("jint_fill", "stp x1, x1") == kLinkedFrame);   // behind a computed jump
  CHECK(rule_at_first("ghash_processBlocks", "pmull") == kAtEntry);  // behind its constants
  CHECK(rule_at_first("itable stub", "br x8") == kAtEntry);
  CHECK(rule_at_first("_linkToStatic", "br x8") == kAtEntry);
  CHECK(rule_at_first("ExceptionBlob", "blr") == "sp+16 [sp+8] [sp+0]");
  CHECK(rule_at_first("ExceptionBlob", "br x8") == "sp+0 x3+0 x29+0");
  CHECK(rule_at_first("handle_exception_from_callee", "blr") == kLinkedFrame);
  CHECK(rule_at_first("handle_exception_from_callee", "ret") == kNoRule);
  CHECK(rule_at_first("SafepointBlob", "blr") == kLinkedFrame);
  if (jdk > 11) CHECK(rule_at_first("montgomeryMultiply", "umulh") == kLinkedFrame);

  const CapturedCode& adapters = piece(jdk, "I2C/C2I");
  const RuleList rules = adapters.rules();
  CHECK(rule_at(rules, 4 * adapters.index_of("br x8")).ends_with(" x30+0 x29+0"));
  const size_t to_interpreter = adapters.index_of(jdk < 21 ? "mov x13, sp" : "mov x19, sp");
  CHECK(rule_at(rules, 4 * to_interpreter) == kAtEntry);
}

constexpr uint32_t kPush = 0xa9bf7bfd, kPop = 0xa8c17bfd, kRet = 0xd65f03c0, kNop = 0xd503201f;

TEST_CASE("aarch64: code that does not add up gets no rules") {
  const auto kind = GENERATE(OP_CODE_COMPILED, OP_CODE_STUB);
  constexpr uint32_t kSkipOne = 0xb4000040, kJumpToX8 = 0xd61f0100, kLoop = 0xb5ffffe0;
  CHECK_FALSE(rules_of(kind, {kPush, kSkipOne, kNop, kPop, kRet}).empty());
  CHECK(rules_of(kind, {kPush, kRet}).empty());                 // returns with a frame
  CHECK(rules_of(kind, {kPush, kPop}).empty());                 // runs off its end
  CHECK(rules_of(kind, {kSkipOne, kPush, kJumpToX8}).empty());  // paths with two frame sizes meet
  CHECK(rules_of(kind, {kPush, kLoop, kJumpToX8}).empty());     // a loop that grows the stack
  CHECK(rules_of(kind, {0x02000000, kRet}).empty());            // not an instruction
  CHECK(rules_of(OP_CODE_INTERPRETER, {kPush, kPop, kRet}).empty());
}

TEST_CASE("aarch64: rules end where the way to the caller is lost") {
  constexpr uint32_t kCallX8 = 0xd63f0100, kSubSpX1 = 0xcb2163ff, kAddvlSp = 0x043f57ff;
  for (const uint32_t loses : {kCallX8, kSubSpX1, kAddvlSp}) {
    const RuleList rules = rules_of(OP_CODE_STUB, {kNop, loses, kNop, kRet});
    CHECK(rule_at(rules, 4) == kAtEntry);
    CHECK(rule_at(rules, 8) == kNoRule);
  }
}

TEST_CASE("aarch64: a frame's size may take two instructions to load") {
  // mov x8, #0x10; movk x8, #1, lsl #16; sub sp, sp, x8; br x9
  const RuleList rules = rules_of(OP_CODE_STUB, {0xd2800208, 0xf2a00028, 0xcb2863ff, 0xd61f0120});
  CHECK(rule_at(rules, 8) == kAtEntry);
  CHECK(rule_at(rules, 12) == "sp+65552 x30+0 x29+0");
}

}  // namespace
}  // namespace jitagent::test::arm
