// The template interpreter. Data lies between its pieces and its dispatch is indirect, so it cannot
// be traced as a whole. Nearly all of it runs in a complete frame, though; only the places that
// build and remove one are looked for and traced.
#include <algorithm>

#include "agent/jvmti/frames/tracer.h"
#include "agent/jvmti/frames/x86_64/pattern.h"
#include "agent/jvmti/frames/x86_64/shapes.h"

namespace jitagent::jvmti::frames::x86_64 {
namespace {

// push rax; push rbp; mov rbp, rsp; push r13
constexpr Pattern kFrameSetup("50 55 48 8b ec 41 55");
// A method entry starts by reading the number of parameters: mov reg, [rbx + n]; movzx ecx, ...
constexpr Pattern kEntryStart("48 8b ?? ?? 0f b7 4?");
constexpr uint32_t kMaxEntryLength = 256;
// The caller's rsp is saved here, since an adapter may have moved rsp to make room for arguments.
constexpr Place kSavedStackPointer = in_memory(kRbp, -8);

constexpr Pattern kLeave("c9");

// Matches the `pop reg; mov rsp, source` that follows `leave`, and returns the source.
std::optional<Register> match_return(CodeBytes code, uint32_t offset) {
  constexpr Pattern kClearThreadFlag("41 c6 87 ?? ?? 00 00 00");  // for JFR, from JDK 25 on
  if (kClearThreadFlag.matches(code, offset)) offset += kClearThreadFlag.size();
  const Instruction pop = decode(code, offset);
  if (pop.operation != Operation::kPop || pop.target == kNoRegister) return std::nullopt;
  const Instruction move = decode(code, offset + pop.length);
  if (move.operation != Operation::kAssign || move.target != kRsp || move.value != 0) {
    return std::nullopt;
  }
  return move.source;
}

// Returns the offset of the first entry.
std::optional<uint32_t> add_method_entries(Tracer& tracer, CodeBytes code) {
  std::optional<uint32_t> first;
  for (auto setup = kFrameSetup.find(code); setup; setup = kFrameSetup.find(code, *setup + 1)) {
    const auto start =
        kEntryStart.find(code.first(*setup), *setup - std::min(*setup, kMaxEntryLength));
    if (!start) return std::nullopt;
    tracer.add_entry(*start, interpreter_entry_state());
    if (!first) first = start;
  }
  return first;
}

// Returns whether there are any.
bool add_frame_exits(Tracer& tracer, CodeBytes code) {
  bool found = false;
  for (auto leave = kLeave.find(code); leave; leave = kLeave.find(code, *leave + 1)) {
    const auto source = match_return(code, *leave + 1);
    if (!source) continue;
    tracer.add_entry(*leave, FrameState::in_linked_frame(
                                 kInstructionSet, {kSavedStackPointer, in_register(*source)}));
    found = true;
  }
  return found;
}

// Intrinsics such as Math.sin build no frame, and end in `pop reg; mov rsp, r13; jmp reg`.
std::vector<uint32_t> add_intrinsic_exits(Tracer& tracer, CodeBytes code) {
  constexpr Pattern kExit("5? 49 8b e5 ff e?");
  std::vector<uint32_t> exits;
  for (auto exit = kExit.find(code); exit; exit = kExit.find(code, *exit + 1)) {
    tracer.add_entry(*exit, interpreter_entry_state());
    exits.push_back(*exit);
  }
  return exits;
}

}  // namespace

RuleList interpreter_rules(CodeBytes code) {
  Conventions conventions;
  conventions.local_calls_share_frame = true;
  Tracer tracer(kInstructionSet, code, conventions);
  const std::optional<uint32_t> first_entry = add_method_entries(tracer, code);
  if (!first_entry || !add_frame_exits(tracer, code)) return {};
  const std::vector<uint32_t> intrinsic_exits = add_intrinsic_exits(tracer, code);
  if (!tracer.run()) return {};

  const FrameState in_frame = FrameState::in_linked_frame(kInstructionSet, {kSavedStackPointer});
  // Where an intrinsic starts is not known, nor how far it has moved rsp. But the interpreter, its
  // usual caller, leaves the return address right below the rsp that it passes.
  const FrameState in_intrinsic(kInstructionSet, {in_register(kR13)}, {in_memory(kR13, -8)},
                                {in_register(kRbp)});
  // Method entries and intrinsics lie together, so what is left among them is not in a frame.
  const uint32_t entries_end = intrinsic_exits.empty() ? 0 : intrinsic_exits.back();

  const std::vector<Tracer::Stretch> stretches = tracer.stretches();
  RuleList rules;
  for (size_t i = 0; i < stretches.size(); ++i) {
    const uint32_t begin = stretches[i].begin;
    if (stretches[i].state != nullptr) {
      append_rule(rules, begin, stretches[i].state);
    } else if (begin < *first_entry || begin > entries_end) {
      append_rule(rules, begin, &in_frame);
    } else {
      const bool leads_to_exit = std::binary_search(intrinsic_exits.begin(), intrinsic_exits.end(),
                                                    stretches[i + 1].begin);
      append_rule(rules, begin, leads_to_exit ? &in_intrinsic : nullptr);
    }
  }
  return rules;
}

}  // namespace jitagent::jvmti::frames::x86_64
