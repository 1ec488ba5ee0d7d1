// The three families of code that HotSpot generates. Each gives no rules for a shape it does not
// know.
#pragma once

#include <string_view>

#include "agent/jvmti/frames/aarch64/decoder.h"
#include "agent/jvmti/frames/frame_state.h"

namespace jitagent::jvmti::frames::aarch64 {

RuleList method_rules(CodeBytes code);
RuleList interpreter_rules(CodeBytes code);
RuleList stub_rules(std::string_view name, CodeBytes code);

inline constexpr uint32_t kPushFrameRecord = 0xa9bf7bfd;  // stp x29, x30, [sp, #-16]!

inline FrameState entry_state() {
  return FrameState::after_call(kInstructionSet);
}

inline bool follows(Operation operation, CodeBytes code, uint32_t offset) {
  return offset >= kInstructionSize &&
         decode(code, offset - kInstructionSize).operation == operation;
}

// Skips padding, and the signing of the return address.
inline uint32_t skip_nops(CodeBytes code, uint32_t offset) {
  constexpr uint32_t kMostNops = 32;
  const uint32_t limit = offset + kMostNops * kInstructionSize;
  while (offset < limit && decode(code, offset).operation == Operation::kNop) {
    offset += kInstructionSize;
  }
  return offset;
}

inline bool pushes_frame_record(CodeBytes code, uint32_t offset) {
  return word_at(code, skip_nops(code, offset)) == kPushFrameRecord;
}

}  // namespace jitagent::jvmti::frames::aarch64
