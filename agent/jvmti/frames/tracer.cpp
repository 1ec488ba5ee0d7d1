#include "agent/jvmti/frames/tracer.h"

#include <algorithm>
#include <utility>

namespace jitagent::jvmti::frames {
namespace {

// A compiled method settles in one sweep, and a hand-written stub in a few.
constexpr int kMaxSweeps = 16;
constexpr size_t kTypicalStates = 32;

}  // namespace

Tracer::Tracer(const InstructionSet& isa, CodeBytes code, const Conventions& conventions)
    : isa_(isa), code_(code), conventions_(conventions), incoming_(code.size()) {
  states_.reserve(kTypicalStates);
  changes_.reserve(kTypicalStates);
  states_.emplace_back(isa);  // kUnreached
}

void Tracer::add_entry(uint32_t offset, const FrameState& state) {
  if (offset < code_.size()) add_incoming(offset, remember(state));
}

bool Tracer::run() {
  for (int sweeps = 0; needs_sweep_ && sweeps < kMaxSweeps; ++sweeps) sweep();
  return !needs_sweep_ && consistent_ && targets_visited_ == target_count_;
}

std::vector<Tracer::Stretch> Tracer::stretches() const {
  std::vector<Stretch> result;
  result.reserve(changes_.size());
  for (const Change& change : changes_) result.push_back({change.begin, find(change.state)});
  return result;
}

RuleList Tracer::rules(const FrameState* otherwise) const {
  RuleList result;
  result.reserve(changes_.size());
  for (const auto& [begin, id] : changes_) {
    append_rule(result, begin, id != kUnreached ? &states_[id] : otherwise);
  }
  return result;
}

Tracer::StateId Tracer::remember(const FrameState& state) {
  if (states_.size() > UINT16_MAX) {
    consistent_ = false;
    return kUnreached;
  }
  states_.push_back(state);
  return static_cast<StateId>(states_.size() - 1);
}

Tracer::StateId Tracer::after(StateId id, const Instruction& instruction) {
  const StateId next = remember(states_[id]);
  if (next == kUnreached) return next;
  FrameState& state = states_[next];
  const bool aligns =
      instruction.operation == Operation::kAlignStack && conventions_.caller_aligns_stack;
  const std::optional<int32_t> size = aligns ? state.frame_size() : std::nullopt;
  state.apply(size ? isa_.add_to_stack_pointer(-(-*size & 15)) : instruction);
  return next;
}

// What both states know. Returns `a` itself if `b` knows all of that too.
Tracer::StateId Tracer::join(StateId a, StateId b) {
  if (a == kUnreached) return b;
  if (a == b || b == kUnreached || states_[b].implies(states_[a])) return a;
  FrameState both = states_[a];
  both.intersect(states_[b]);
  if (!both.is_known() && states_[a].is_known() && states_[b].is_known()) consistent_ = false;
  return remember(both);
}

// Whether the two states have no way to the caller in common.
bool Tracer::disagree(StateId a, StateId b) const {
  if (a == b || b == kUnreached) return false;
  FrameState both = states_[a];
  both.intersect(states_[b]);
  return !both.is_known();
}

Tracer::StateId Tracer::state_at(uint32_t offset) const {
  const auto next = std::upper_bound(changes_.begin(), changes_.end(), offset,
                                     [](uint32_t at, const Change& c) { return at < c.begin; });
  return std::prev(next)->state;
}

void Tracer::set_state_from(uint32_t offset, StateId id) {
  if (offset >= code_.size()) return;
  if (!changes_.empty() && changes_.back().begin == offset) changes_.pop_back();
  if (changes_.empty() || changes_.back().state != id) changes_.push_back({offset, id});
}

// What may still follow the saving of the frame pointer: setting it up, and making room.
bool Tracer::continues_prologue(const Instruction& instruction) const {
  if (instruction.operation != Operation::kAssign) return false;
  if (instruction.target == isa_.stack_pointer) return instruction.value < 0;
  return instruction.target == isa_.frame_pointer &&
         (instruction.source == isa_.stack_pointer || instruction.source == isa_.frame_pointer);
}

void Tracer::sweep() {
  needs_sweep_ = false;
  targets_visited_ = 0;
  state_at_forward_jump_ = kUnreached;
  changes_.clear();
  for (uint32_t offset = 0; offset < code_.size();) {
    set_state_from(offset, kUnreached);
    StateId id = kUnreached;
    state_is_assumed_ = false;
    offset = find_start(offset, id);
    if (offset < code_.size()) offset = trace_from(offset, id);
  }
}

// Finds the next code to trace. Sets `id` to its state, unless it has an incoming one.
uint32_t Tracer::find_start(uint32_t offset, StateId& id) {
  while (offset < code_.size() && incoming_[offset] == kUnreached) {
    if (isa_.is_padding[code_[offset]]) {
      ++offset;
      continue;
    }
    if (const std::optional<FrameState> entry = conventions_.entry_at(code_, offset, body())) {
      id = remember(*entry);
      break;
    }
    if (body_ == kUnreached || !conventions_.unreferenced_code_runs_in_body) {
      offset += isa_.alignment;
      continue;
    }
    const Instruction instruction = isa_.decode(code_, offset);
    if (instruction.operation != Operation::kNop) {
      // Code that a forward jump skips is usually part of a loop, which the jump enters midway.
      id = state_at_forward_jump_ != kUnreached ? state_at_forward_jump_ : body_;
      state_is_assumed_ = true;
      break;
    }
    offset += instruction.length;
  }
  return offset;
}

// Traces until execution cannot go straight on, and returns the offset behind that point.
uint32_t Tracer::trace_from(uint32_t offset, StateId id) {
  set_state_from(offset, id);
  state_at_forward_jump_ = kUnreached;
  bool follows_call = false;
  while (offset < code_.size()) {
    const Instruction instruction = isa_.decode(code_, offset);
    const Operation operation = instruction.operation;
    if (follows_call && (operation != Operation::kNop || incoming_[offset] != kUnreached)) {
      follows_call = false;
      set_state_from(offset, id = resume_after_call(offset, id));
    }
    if (incoming_[offset] != kUnreached) {
      ++targets_visited_;
      if (std::exchange(state_is_assumed_, false) && disagree(id, incoming_[offset]))
        id = kUnreached;
      set_state_from(offset, id = join(id, incoming_[offset]));
    }
    const uint32_t next = offset + instruction.length;

    if (body_ == kUnreached && states_[id].has_saved_frame_pointer() &&
        !continues_prologue(instruction)) {
      body_ = id;
    }
    if (operation == Operation::kCall) {
      set_state_from(next, id = call(offset, instruction, id));
      follows_call = true;
    } else if (states_[id].is_affected_by(instruction)) {
      set_state_from(next, id = after(id, instruction));
    }

    if (operation >= Operation::kBranch) {
      if (instruction.direct) branch(offset, instruction, id);
      if (operation == Operation::kJump && instruction.direct && instruction.value > 0 &&
          instruction.value < int64_t(code_.size() - next)) {
        state_at_forward_jump_ = id;
      }
      if (operation == Operation::kTrap) set_state_from(offset, kUnreached);
      if (operation == Operation::kInvalid ||
          (operation == Operation::kReturn && !conventions_.local_calls_share_frame &&
           states_[id].contradicts_return())) {
        consistent_ = false;
      }
      if (operation != Operation::kBranch) return std::max(next, offset + isa_.alignment);
    }
    offset = next;
  }
  if (!follows_call) consistent_ = false;
  return offset;
}

// A call that never returns may be followed by any other code. So an incoming state or an entry
// point behind a call overrules the state at the call.
Tracer::StateId Tracer::resume_after_call(uint32_t offset, StateId id) {
  if (const StateId incoming = incoming_[offset]; incoming != kUnreached) {
    return disagree(id, incoming) ? incoming : id;
  }
  const std::optional<FrameState> entry = conventions_.entry_at(code_, offset, body());
  return entry ? remember(*entry) : id;
}

// Returns the state behind the call.
Tracer::StateId Tracer::call(uint32_t offset, const Instruction& instruction, StateId id) {
  if (instruction.direct) {
    // A call of the next instruction only fetches that instruction's address.
    if (instruction.value == 0) return after(id, isa_.save_return_address());
    const int64_t target = int64_t{offset} + instruction.length + instruction.value;
    if (target >= 0 && static_cast<uint64_t>(target) < code_.size()) {
      const auto entry = conventions_.entry_at(code_, static_cast<uint32_t>(target), body());
      const bool shares_frame = conventions_.local_calls_share_frame;
      branch(offset, instruction,
             shares_frame ? after(id, isa_.save_return_address())
                          : remember(entry.value_or(FrameState::after_call(isa_))));
    }
  }
  return states_[id].is_affected_by(instruction) ? after(id, instruction) : id;
}

void Tracer::branch(uint32_t offset, const Instruction& instruction, StateId id) {
  const int64_t target = int64_t{offset} + instruction.length + instruction.value;
  if (target < 0 || static_cast<uint64_t>(target) >= code_.size()) return;
  // C2's intrinsics leave dead code behind, which joins live code with whatever state was assumed.
  if (state_is_assumed_ && disagree(id, incoming_[target])) return;
  if (target <= offset) {
    // A trap has no state of its own, so only its incoming one shows that the branch is known.
    StateId assumed = state_at(static_cast<uint32_t>(target));
    if (assumed == kUnreached) assumed = incoming_[target];
    if (assumed != kUnreached && join(assumed, id) == assumed) return;
    needs_sweep_ = true;
  }
  add_incoming(static_cast<uint32_t>(target), id);
}

void Tracer::add_incoming(uint32_t target, StateId id) {
  if (incoming_[target] == kUnreached) ++target_count_;
  incoming_[target] = join(incoming_[target], id);
}

}  // namespace jitagent::jvmti::frames
