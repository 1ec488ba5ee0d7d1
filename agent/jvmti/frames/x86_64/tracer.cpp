#include "agent/jvmti/frames/x86_64/tracer.h"

#include <algorithm>
#include <utility>

namespace jitagent::jvmti::frames::x86_64 {
namespace {

// A compiled method settles in one sweep, and a hand-written stub in a few.
constexpr int kMaxSweeps = 16;
constexpr size_t kTypicalStates = 32;

constexpr Instruction kPushAddress = {.operation = Operation::kPush};

// Zeros also are what a jump leaves of the longer instruction that it was patched over.
bool is_filler(uint8_t byte) {
  return byte == 0x00 || byte == 0x90 || byte == 0xcc || byte == 0xf4;
}

// What may still follow the saving of rbp: setting it up as the frame pointer, and making room.
bool continues_prologue(const Instruction& instruction) {
  if (instruction.operation != Operation::kAssign) return false;
  if (instruction.target == kRsp) return instruction.value < 0;
  return instruction.target == kRbp && (instruction.source == kRsp || instruction.source == kRbp);
}

}  // namespace

Tracer::Tracer(Code code, const Conventions& conventions)
    : code_(code), conventions_(conventions), arrivals_(code.size()) {
  states_.reserve(kTypicalStates);
  changes_.reserve(kTypicalStates);
  states_.emplace_back();  // kUnreached
}

void Tracer::add_entry(uint32_t offset, const FrameState& state) {
  if (offset < code_.size()) arrive(offset, remember(state));
}

bool Tracer::run() {
  for (int sweeps = 0; !settled_ && sweeps < kMaxSweeps; ++sweeps) sweep();
  return settled_ && consistent_ && arrivals_met_ == arrival_count_;
}

std::vector<Tracer::Stretch> Tracer::stretches() const {
  std::vector<Stretch> result;
  result.reserve(changes_.size());
  for (const Change& change : changes_) result.push_back({change.begin, find(change.state)});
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
  state.apply(size ? add_to_rsp(-(-*size & 15)) : instruction);
  return next;
}

// Returns `a` itself whenever `b` takes nothing away from it.
Tracer::StateId Tracer::join(StateId a, StateId b) {
  if (a == kUnreached) return b;
  if (a == b || b == kUnreached || states_[b].implies(states_[a])) return a;
  FrameState both = states_[a];
  both.intersect(states_[b]);
  if (!both.is_known() && states_[a].is_known() && states_[b].is_known()) consistent_ = false;
  return remember(both);
}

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

void Tracer::note(uint32_t offset, StateId id) {
  if (offset >= code_.size()) return;
  if (!changes_.empty() && changes_.back().begin == offset) changes_.pop_back();
  if (changes_.empty() || changes_.back().state != id) changes_.push_back({offset, id});
}

// Goes through the code once, upwards. A backward branch that brings news asks for another sweep.
void Tracer::sweep() {
  settled_ = true;
  arrivals_met_ = 0;
  jumped_over_ = kUnreached;
  changes_.clear();
  for (uint32_t offset = 0; offset < code_.size();) {
    note(offset, kUnreached);
    StateId id = kUnreached;
    guessing_ = false;
    offset = find_start(offset, id);
    if (offset < code_.size()) offset = trace_from(offset, id);
  }
}

// Finds the next code to trace. Leaves `id` alone if an arrival gives the state there.
uint32_t Tracer::find_start(uint32_t offset, StateId& id) {
  while (offset < code_.size() && arrivals_[offset] == kUnreached) {
    if (is_filler(code_[offset])) {
      ++offset;
      continue;
    }
    if (const std::optional<FrameState> entry = conventions_.entry_at(code_, offset, body())) {
      id = remember(*entry);
      break;
    }
    if (body_ == kUnreached || !conventions_.strays_run_in_body) {
      ++offset;
      continue;
    }
    const Instruction instruction = decode(code_.subspan(offset));
    if (instruction.operation != Operation::kNop) {
      // What a jump skips is as a rule part of a loop around its target.
      id = jumped_over_ != kUnreached ? jumped_over_ : body_;
      guessing_ = true;
      break;
    }
    offset += instruction.length;
  }
  return offset;
}

// Traces until execution cannot go straight on, and returns the offset behind that point.
uint32_t Tracer::trace_from(uint32_t offset, StateId id) {
  note(offset, id);
  jumped_over_ = kUnreached;
  bool follows_call = false;
  while (offset < code_.size()) {
    const Instruction instruction = decode(code_.subspan(offset));
    const Operation operation = instruction.operation;
    if (follows_call && (operation != Operation::kNop || arrivals_[offset] != kUnreached)) {
      follows_call = false;
      note(offset, id = resume_after_call(offset, id));
    }
    if (arrivals_[offset] != kUnreached) {
      ++arrivals_met_;
      if (std::exchange(guessing_, false) && disagree(id, arrivals_[offset])) id = kUnreached;
      note(offset, id = join(id, arrivals_[offset]));
    }
    const uint32_t next = offset + instruction.length;

    if (body_ == kUnreached && states_[id].has_saved_frame_pointer() &&
        !continues_prologue(instruction)) {
      body_ = id;
    }
    if (operation == Operation::kCall) {
      note(next, id = call(offset, instruction, id));
      follows_call = true;
    } else if (states_[id].is_affected_by(instruction)) {
      note(next, id = after(id, instruction));
    }

    if (operation >= Operation::kBranch) {
      if (instruction.direct) branch(offset, instruction, id);
      if (operation == Operation::kJump && instruction.direct && instruction.value > 0 &&
          instruction.value < int64_t(code_.size() - next)) {
        jumped_over_ = id;
      }
      if (operation == Operation::kTrap) note(offset, kUnreached);
      if (operation == Operation::kInvalid ||
          (operation == Operation::kReturn && !conventions_.local_calls_share_frame &&
           states_[id].contradicts_return())) {
        consistent_ = false;
      }
      if (operation != Operation::kBranch) return std::max(next, offset + 1);
    }
    offset = next;
  }
  if (!follows_call) consistent_ = false;
  return offset;
}

// A call that never returns may be followed by anything, so all other evidence counts for more.
Tracer::StateId Tracer::resume_after_call(uint32_t offset, StateId id) {
  if (const StateId arrival = arrivals_[offset]; arrival != kUnreached) {
    return disagree(id, arrival) ? arrival : id;
  }
  const std::optional<FrameState> entry = conventions_.entry_at(code_, offset, body());
  return entry ? remember(*entry) : id;
}

// Returns the state behind the call.
Tracer::StateId Tracer::call(uint32_t offset, const Instruction& instruction, StateId id) {
  if (instruction.direct) {
    // The way to push one's own address.
    if (instruction.value == 0) return after(id, kPushAddress);
    const int64_t target = int64_t{offset} + instruction.length + instruction.value;
    if (target >= 0 && static_cast<uint64_t>(target) < code_.size()) {
      const auto entry = conventions_.entry_at(code_, static_cast<uint32_t>(target), body());
      const bool shares_frame = conventions_.local_calls_share_frame;
      branch(offset, instruction,
             shares_frame ? after(id, kPushAddress)
                          : remember(entry.value_or(FrameState::after_call())));
    }
  }
  return states_[id].is_affected_by(instruction) ? after(id, instruction) : id;
}

void Tracer::branch(uint32_t offset, const Instruction& instruction, StateId id) {
  const int64_t target = int64_t{offset} + instruction.length + instruction.value;
  if (target < 0 || static_cast<uint64_t>(target) >= code_.size()) return;
  // C2's intrinsics leave dead code behind, which joins live code with whatever state was guessed.
  if (guessing_ && disagree(id, arrivals_[target])) return;
  if (target <= offset) {
    const StateId assumed = state_at(static_cast<uint32_t>(target));
    if (assumed != kUnreached && join(assumed, id) == assumed) return;
    settled_ = false;
  }
  arrive(static_cast<uint32_t>(target), id);
}

void Tracer::arrive(uint32_t target, StateId id) {
  if (arrivals_[target] == kUnreached) ++arrival_count_;
  arrivals_[target] = join(arrivals_[target], id);
}

}  // namespace jitagent::jvmti::frames::x86_64
