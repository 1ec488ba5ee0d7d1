// The three families of code that HotSpot generates. Each gives no rules for a shape it does not
// know.
#pragma once

#include <string_view>

#include "agent/jvmti/frames/frame_state.h"
#include "agent/jvmti/frames/x86_64/decoder.h"

namespace jitagent::jvmti::frames::x86_64 {

RuleList method_rules(CodeBytes code);
RuleList interpreter_rules(CodeBytes code);
RuleList stub_rules(std::string_view name, CodeBytes code);

inline FrameState entry_state() {
  return FrameState::after_call(kInstructionSet);
}

// The interpreter's calling convention passes the caller's rsp in r13.
inline FrameState interpreter_entry_state() {
  return {kInstructionSet, {in_register(kR13)}, {in_memory(kRsp, 0)}, {in_register(kRbp)}};
}

}  // namespace jitagent::jvmti::frames::x86_64
