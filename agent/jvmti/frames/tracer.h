// Works out the frame state before each instruction of a piece of code, by following its branches.
// It knows neither the architecture nor HotSpot: an InstructionSet and Conventions supply those.
//
// The tracer sweeps through the code from its first byte to its last, and applies each instruction
// to the current state. A branch leaves that state at its target, as an incoming state. Where
// paths meet, only what all of them know is kept. If a backward branch changes what was assumed at
// its target, the sweep is repeated.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/jvmti/frames/frame_state.h"

namespace jitagent::jvmti::frames {

// What the code's author knows and its branches do not show.
struct Conventions {
  virtual ~Conventions() = default;

  // The state at `offset`, if the code there is an entry point of its own. This is asked where no
  // branch leads, at the target of a call, and behind a call, which may never return. `body` is as
  // Tracer::body, so far.
  virtual std::optional<FrameState> entry_at(CodeBytes /*code*/, uint32_t /*offset*/,
                                             const FrameState* /*body*/) const {
    return std::nullopt;
  }

  // Code that is no entry point and that no branch leads to runs in the complete frame, as
  // exception handlers and the cases of a jump table do. Otherwise such code gets no state.
  bool unreferenced_code_runs_in_body = false;
  // The target of a call within the code stays in the caller's frame, and starts none of its own.
  bool local_calls_share_frame = false;
  // The caller's stack pointer is a multiple of 16, so aligning ours moves it by a known amount.
  bool caller_aligns_stack = false;
};

class Tracer {
 public:
  // The bytes from `begin` up to the next stretch have one state, or none if they were not reached.
  struct Stretch {
    uint32_t begin;
    const FrameState* state;
  };

  Tracer(const InstructionSet& isa, CodeBytes code, const Conventions& conventions);

  void add_entry(uint32_t offset, const FrameState& state);

  // Returns false if the code does not add up: it cannot be decoded, runs off its end, branches
  // into an instruction, returns with a frame in place, or joins paths whose frames differ.
  bool run();

  // The results of `run`. They point into the tracer.
  std::vector<Stretch> stretches() const;
  // The state once the first prologue has ended, if there is one.
  const FrameState* body() const { return find(body_); }
  // One rule for each stretch. Code that was not reached gets the state `otherwise`, or if that is
  // null, a rule that ends the stack.
  RuleList rules(const FrameState* otherwise) const;

 private:
  using StateId = uint16_t;  // an index into states_
  static constexpr StateId kUnreached = 0;

  struct Change {
    uint32_t begin;
    StateId state;
  };

  const FrameState* find(StateId id) const { return id == kUnreached ? nullptr : &states_[id]; }
  StateId remember(const FrameState& state);
  StateId after(StateId id, const Instruction& instruction);
  StateId join(StateId a, StateId b);
  bool disagree(StateId a, StateId b) const;
  StateId state_at(uint32_t offset) const;
  void set_state_from(uint32_t offset, StateId id);
  bool continues_prologue(const Instruction& instruction) const;

  void sweep();
  uint32_t trace_from(uint32_t offset, StateId id);
  uint32_t find_start(uint32_t offset, StateId& id);
  StateId resume_after_call(uint32_t offset, StateId id);
  StateId call(uint32_t offset, const Instruction& instruction, StateId id);
  void branch(uint32_t offset, const Instruction& instruction, StateId id);
  void add_incoming(uint32_t target, StateId id);

  const InstructionSet& isa_;
  CodeBytes code_;
  const Conventions& conventions_;
  std::vector<FrameState> states_;
  std::vector<StateId> incoming_;  // for each byte, the state that entries and branches bring there
  std::vector<Change> changes_;    // of the latest sweep, ascending
  // If a sweep visits fewer targets than there are, one of them lies inside an instruction.
  size_t target_count_ = 0;
  size_t targets_visited_ = 0;
  StateId body_ = kUnreached;
  // The state at the forward jump that ended the latest trace, if one did.
  StateId state_at_forward_jump_ = kUnreached;
  // The current trace began in unreferenced code, whose state is assumed, and no branch from
  // elsewhere has confirmed that state yet.
  bool state_is_assumed_ = false;
  bool consistent_ = true;
  bool needs_sweep_ = true;
};

}  // namespace jitagent::jvmti::frames
