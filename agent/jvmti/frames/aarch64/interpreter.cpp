// The template interpreter. Data lies between its pieces and its dispatch is indirect, so it cannot
// be traced as a whole. Nearly all of it runs in a complete frame, though; only the places that
// build and remove one are looked for and traced.
#include <utility>

#include "agent/jvmti/frames/aarch64/shapes.h"
#include "agent/jvmti/frames/tracer.h"

namespace jitagent::jvmti::frames::aarch64 {
namespace {

// The caller's sp is saved here, since adapters and method entries move sp.
constexpr Place kSavedStackPointer = in_memory(kFp, -kWordSize);

// Each piece has a header that names its bytecode, or holds this. Zeros pad it up to the code.
constexpr uint32_t kNoBytecode = UINT32_MAX;

constexpr uint32_t kPopFrameRecord = 0xa8c17bfd;  // ldp x29, x30, [sp], #16

struct FrameSetup {
  uint32_t offset;
  // The calling convention passes the caller's sp in this register: x13, and from JDK 20 x19.
  Register caller_stack_pointer;
};

// The first `add x29, sp, #n` that is soon followed by `stp xzr, reg, [sp, #n - 16]`.
std::optional<FrameSetup> find_frame_setup(CodeBytes code) {
  constexpr uint32_t kMaxDistance = 16 * kInstructionSize;
  for (uint32_t offset = 0; offset < code.size(); offset += kInstructionSize) {
    const Instruction add = decode(code, offset);
    if (add.operation != Operation::kAssign || add.target != kFp || add.source != kSp) continue;
    for (uint32_t at = offset; at < offset + kMaxDistance; at += kInstructionSize) {
      const Instruction store = decode(code, at);
      if (store.operation == Operation::kStore && store.target == kSp &&
          store.second != kNoRegister && store.value + 2 * kWordSize == add.value) {
        return FrameSetup{offset, store.second};
      }
    }
  }
  return std::nullopt;
}

// From the first method entry on, the pieces without a bytecode are method entries or intrinsics
// such as Math.sin. The exceptions start by reloading registers from the frame that they run in.
// Returns whether there are any.
bool add_method_entries(Tracer& tracer, CodeBytes code, const FrameSetup& first_setup) {
  const FrameState on_entry(kInstructionSet, {in_register(first_setup.caller_stack_pointer)},
                            {in_register(kLr)}, {in_register(kFp)});
  uint32_t offset = first_setup.offset;
  while (word_at(code, offset) != kNoBytecode) {
    if (offset == 0) return false;
    offset -= kInstructionSize;
  }
  for (; offset < code.size(); offset += kInstructionSize) {
    if (word_at(code, offset) != kNoBytecode) continue;
    while (offset < code.size() && word_at(code, offset + kInstructionSize) == 0) {
      offset += kInstructionSize;
    }
    const uint32_t start = offset + kInstructionSize;
    const Instruction first = decode(code, start);
    if (first.operation != Operation::kLoad || first.source != kFp) {
      tracer.add_entry(start, on_entry);
    }
  }
  return true;
}

// Behind the removal of a method's frame, sp is set from x20, into which another register may be
// moved first. Returns the register that holds the caller's sp during the removal.
std::optional<Register> match_return(CodeBytes code, uint32_t offset) {
  constexpr uint32_t kSpFromX20 = 0x9100029f, kSpFromAlignedX20 = 0x927cee9f;
  constexpr uint32_t kMaxDistance = 8 * kInstructionSize;
  Register source = kX20;
  for (uint32_t at = offset; at < offset + kMaxDistance; at += kInstructionSize) {
    if (word_at(code, at) == kSpFromX20 || word_at(code, at) == kSpFromAlignedX20) return source;
    const Instruction next = decode(code, at);
    if (next.operation >= Operation::kCall) break;
    if (next.operation == Operation::kAssign && next.target == kX20) source = next.source;
  }
  return std::nullopt;
}

// Returns whether there are any.
bool add_frame_exits(Tracer& tracer, CodeBytes code) {
  constexpr uint32_t kSpFromFp = 0x910003bf;
  bool found = false;
  for (uint32_t offset = 0; offset < code.size(); offset += kInstructionSize) {
    if (word_at(code, offset) != kSpFromFp ||
        word_at(code, offset + kInstructionSize) != kPopFrameRecord) {
      continue;
    }
    const std::optional<Register> source = match_return(code, offset + 2 * kInstructionSize);
    if (!source) continue;
    // The saved copy is about to lie below sp, where a sample does not hold it.
    tracer.add_entry(offset, FrameState::in_linked_frame(kInstructionSet, {in_register(*source)}));
    found = true;
  }
  return found;
}

// Garbage collectors' barriers build a second frame inside a method's, to call the VM from. No rule
// can express the way out of both, so the tracer is made to jump over them.
Instruction decode_without_barriers(CodeBytes code, size_t offset) {
  if (word_at(code, offset) != kPushFrameRecord) return decode(code, offset);
  constexpr int32_t kMaxSize = 2048;
  for (int32_t size = 0; size < kMaxSize; size += kInstructionSize) {
    if (word_at(code, offset + size) != kPopFrameRecord) continue;
    return {
        .operation = Operation::kJump, .length = kInstructionSize, .direct = true, .value = size};
  }
  return {};
}

// What the tracer did not reach runs in a complete frame, unless it is inside such a barrier.
RuleList fill_gaps(const std::vector<Tracer::Stretch>& stretches, CodeBytes code) {
  const FrameState in_frame = FrameState::in_linked_frame(kInstructionSet, {kSavedStackPointer});
  RuleList rules;
  auto stretch = stretches.begin();
  const FrameState* previous = nullptr;
  bool in_barrier = false;
  for (uint32_t offset = 0; offset < code.size(); offset += kInstructionSize) {
    while (stretch + 1 != stretches.end() && stretch[1].begin <= offset) ++stretch;
    const FrameState* state = in_barrier                  ? nullptr
                              : stretch->state != nullptr ? stretch->state
                                                          : &in_frame;
    if (std::exchange(previous, state) != state) append_rule(rules, offset, state);
    const uint32_t word = word_at(code, offset);
    if (word == kPushFrameRecord || word == kPopFrameRecord) in_barrier = word == kPushFrameRecord;
  }
  return rules;
}

}  // namespace

RuleList interpreter_rules(CodeBytes code) {
  Conventions conventions;
  conventions.local_calls_share_frame = true;
  InstructionSet isa = kInstructionSet;
  isa.decode = decode_without_barriers;
  Tracer tracer(isa, code, conventions);
  const std::optional<FrameSetup> setup = find_frame_setup(code);
  if (!setup || !add_method_entries(tracer, code, *setup) || !add_frame_exits(tracer, code) ||
      !tracer.run()) {
    return {};
  }
  return fill_gaps(tracer.stretches(), code);
}

}  // namespace jitagent::jvmti::frames::aarch64
