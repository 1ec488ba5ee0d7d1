// The three families of code that HotSpot generates. Each gives no rules for a shape it does not
// know.
#pragma once

#include <string_view>

#include "agent/jvmti/frames/frame_rules.h"
#include "agent/jvmti/frames/x86_64/frame_state.h"

namespace jitagent::jvmti::frames::x86_64 {

Rules method_rules(Code code);
Rules interpreter_rules(Code code);
Rules stub_rules(std::string_view name, Code code);

// Starts a rule at `begin`, unless the one before says the same.
inline void append_rule(Rules& rules, uint32_t begin, const FrameState& state) {
  const auto same = [](const op_unwind_value& a, const op_unwind_value& b) {
    return a.source == b.source && a.reg == b.reg && a.offset == b.offset && a.addend == b.addend;
  };
  const op_unwind_rule rule = state.to_rule(begin);
  if (rules.empty() || !same(rule.stack_pointer, rules.back().stack_pointer) ||
      !same(rule.return_address, rules.back().return_address) ||
      !same(rule.frame_pointer, rules.back().frame_pointer)) {
    rules.push_back(rule);
  }
}

// The interpreter's calling convention passes the caller's rsp in r13.
inline FrameState interpreter_entry_state() {
  return {{in_register(kR13)}, {in_memory(kRsp, 0)}, {in_register(kRbp)}};
}

}  // namespace jitagent::jvmti::frames::x86_64
