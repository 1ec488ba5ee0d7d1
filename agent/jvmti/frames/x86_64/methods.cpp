// Methods from C1 and C2, with or without an OSR entry, and native wrappers.
#include "agent/jvmti/frames/tracer.h"
#include "agent/jvmti/frames/x86_64/pattern.h"
#include "agent/jvmti/frames/x86_64/shapes.h"

namespace jitagent::jvmti::frames::x86_64 {
namespace {

constexpr Pattern kStackBang("89 84 24 ?? ?? ?? ff");  // mov [rsp - n], eax
constexpr Pattern kLeafPrologue(
    "48 81 ec ?? ?? ?? 00 48 89");              // sub rsp, n; mov [rsp + n - 8], rbp
constexpr Pattern kRbpPrologue("55 48 8b ec");  // push rbp; mov rbp, rsp
// The way from a call site into the interpreter: mov rbx, method; jmp adapter.
constexpr Pattern kStaticCallStub("48 bb ?? ?? ?? ?? ?? ?? ?? ?? e9");

// Up to JDK 25 a method that must not be entered again has a jump over the first five bytes of its
// prologue. Calls that are under way still run in it.
constexpr Pattern kPatchedBang("e9 ?? ?? ?? ?? ?? ff");
constexpr Pattern kPatchedLeafPrologue("e9 ?? ?? ?? ?? ?? 00 48 89");
constexpr uint32_t kEntryAlignment = 8;
// Only the inline cache check and padding come before the prologue.
constexpr uint32_t kMaxEntryOffset = 64;

// The same two instructions occur in a method's body, but jump to another part of the method.
bool is_static_call_stub(CodeBytes code, uint32_t offset) {
  if (!kStaticCallStub.matches(code, offset)) return false;
  const uint32_t jump = offset + kStaticCallStub.size() - 1;
  const Instruction instruction = decode(code, jump);
  const int64_t target = int64_t{jump} + instruction.length + instruction.value;
  return target == jump || target < 0 || static_cast<uint64_t>(target) >= code.size();
}

struct MethodConventions final : Conventions {
  MethodConventions() { unreferenced_code_runs_in_body = caller_aligns_stack = true; }

  std::optional<FrameState> entry_at(CodeBytes code, uint32_t offset,
                                     const FrameState* body) const override {
    if (kStackBang.matches(code, offset) || kLeafPrologue.matches(code, offset) ||
        kRbpPrologue.matches(code, offset)) {
      return entry_state();
    }
    if (body == nullptr || !is_static_call_stub(code, offset)) return std::nullopt;
    // The stub bears the method's name. As a frame of its own it would look like recursion.
    FrameState in_stub = *body;
    in_stub.apply(kInstructionSet.add_to_stack_pointer(-8));
    return in_stub;
  }
};

void add_patched_entry(Tracer& tracer, CodeBytes code) {
  for (uint32_t entry = 0; entry <= kMaxEntryOffset; entry += kEntryAlignment) {
    if (kStackBang.matches(code, entry) || kLeafPrologue.matches(code, entry)) return;
    const bool is_leaf = kPatchedLeafPrologue.matches(code, entry);
    if (!is_leaf && !kPatchedBang.matches(code, entry)) continue;

    const uint32_t rest = entry + kPatchedBang.size();
    const Instruction next = decode(code, rest);
    FrameState state = entry_state();
    if (is_leaf) {
      if (next.operation != Operation::kStore || next.source != kRbp || next.value < 0) continue;
      // The store of rbp, right below the return address, tells what the lost `sub` subtracted.
      state.apply(kInstructionSet.add_to_stack_pointer(-next.value));
      state.apply(kInstructionSet.add_to_stack_pointer(-8));
    } else if (next.source != kRbp && !kStackBang.matches(code, rest)) {
      continue;
    }
    tracer.add_entry(entry, entry_state());
    tracer.add_entry(rest, state);
    return;
  }
}

}  // namespace

RuleList method_rules(CodeBytes code) {
  const MethodConventions conventions;
  Tracer tracer(kInstructionSet, code, conventions);
  // Continuation.enterSpecial starts with an entry for the interpreter, whose rsp is not aligned.
  constexpr Pattern kPopReturnAddress("58");
  if (!kPopReturnAddress.matches(code, 0)) tracer.add_entry(0, entry_state());
  add_patched_entry(tracer, code);
  if (!tracer.run()) return {};

  // Padding gets the body's rule too: a deoptimized frame returns to the start of a handler, and
  // unwinders look up the byte before a return address.
  return tracer.rules(tracer.body());
}

}  // namespace jitagent::jvmti::frames::x86_64
