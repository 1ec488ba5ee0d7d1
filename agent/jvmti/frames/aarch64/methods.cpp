// Methods from C1 and C2, with or without an OSR entry, and native wrappers.
#include "agent/jvmti/frames/aarch64/shapes.h"
#include "agent/jvmti/frames/tracer.h"

namespace jitagent::jvmti::frames::aarch64 {
namespace {

// sub x9, sp, #n; str xzr, [x9]. Or, if n is no immediate: mov x9, #-n; str xzr, [sp, x9].
bool is_stack_bang(CodeBytes code, uint32_t offset) {
  const auto word = [=](uint32_t index) {
    return word_at(code, offset + index * kInstructionSize);
  };
  constexpr uint32_t kStoreAtX9 = 0xf900013f, kStoreAtSpPlusX9 = 0xf8296bff;
  if ((word(0) & 0xff8003ff) == 0xd10003e9) return word(1) == kStoreAtX9;
  return decode(code, offset).written == bit(9) &&
         (word(1) == kStoreAtSpPlusX9 || word(2) == kStoreAtSpPlusX9);
}

// sub sp, sp, #n; stp x29, x30, [sp, #n - 16]
bool is_small_frame_setup(CodeBytes code, uint32_t offset) {
  const Instruction sub = decode(code, offset);
  if (sub.operation != Operation::kAssign || sub.target != kSp || sub.source != kSp) return false;
  const Instruction store = decode(code, offset + sub.length);
  return store.operation == Operation::kStore && store.target == kSp && store.source == kFp &&
         store.second == kLr && store.value + 2 * kWordSize == -sub.value;
}

// The way from a call site to a distant target, or into the interpreter: isb; mov x12, method; ...
bool is_call_site_stub(CodeBytes code, uint32_t offset) {
  constexpr uint32_t kIsb = 0xd5033fdf;
  if (word_at(code, offset) == kIsb) offset += kInstructionSize;
  return is_trampoline(code, offset) || (word_at(code, offset) & 0xffe0001f) == 0xd280000c;
}

struct MethodConventions final : Conventions {
  MethodConventions() { unreferenced_code_runs_in_body = true; }

  // A method that must not be entered again has a jump in place of the nop that starts its
  // prologue. Calls that are under way still run in it, and the rest of the prologue is found here.
  std::optional<FrameState> entry_at(CodeBytes code, uint32_t offset,
                                     const FrameState* body) const override {
    const uint32_t first = skip_nops(code, offset);
    if (is_stack_bang(code, first) || is_small_frame_setup(code, first)) return entry_state();
    // Behind a call, the next two shapes are ordinary code.
    if (follows(Operation::kCall, code, offset)) return std::nullopt;
    if (pushes_frame_record(code, offset)) return entry_state();
    // The stub bears the method's name. As a frame of its own it would look like recursion.
    if (body != nullptr && is_call_site_stub(code, offset)) return *body;
    return std::nullopt;
  }
};

}  // namespace

RuleList method_rules(CodeBytes code) {
  const MethodConventions conventions;
  Tracer tracer(kInstructionSet, code, conventions);
  tracer.add_entry(0, entry_state());
  // Padding gets the body's rule too: a deoptimized frame returns to the start of a handler, and
  // unwinders look up the byte before a return address.
  return tracer.run() ? tracer.rules(tracer.body()) : RuleList();
}

}  // namespace jitagent::jvmti::frames::aarch64
