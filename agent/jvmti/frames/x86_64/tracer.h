// Follows a frame through a piece of code, along its branches. It knows x86-64 but not HotSpot.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "agent/jvmti/frames/x86_64/frame_state.h"

namespace jitagent::jvmti::frames::x86_64 {

// What the code's author knows and its branches do not show.
struct Conventions {
  virtual ~Conventions() = default;

  // The state at `offset`, if what starts there is entered in a way of its own. It is asked where
  // no branch leads, and behind calls, which may never return.
  virtual std::optional<FrameState> entry_at(Code /*code*/, uint32_t /*offset*/,
                                             const FrameState* /*body*/) const {
    return std::nullopt;
  }

  // Other code that no branch leads to, such as handlers, runs in the complete frame.
  bool strays_run_in_body = false;
  // A call within the code stays in the caller's frame, rather than starting one.
  bool local_calls_share_frame = false;
  // The caller's rsp is a multiple of 16.
  bool caller_aligns_stack = false;
};

class Tracer {
 public:
  // The bytes from `begin` up to the next stretch have one state, or none if they were not reached.
  struct Stretch {
    uint32_t begin;
    const FrameState* state;
  };

  Tracer(Code code, const Conventions& conventions);

  void add_entry(uint32_t offset, const FrameState& state);

  // Returns false if the code does not add up: it cannot be decoded, runs off its end, branches
  // into an instruction, returns with a frame in place, or joins paths whose frames differ.
  bool run();

  // The results of `run`. They point into the tracer.
  std::vector<Stretch> stretches() const;
  // The state once the first prologue has ended, if there is one.
  const FrameState* body() const { return find(body_); }

 private:
  using StateId = uint16_t;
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
  void note(uint32_t offset, StateId id);

  void sweep();
  uint32_t trace_from(uint32_t offset, StateId id);
  uint32_t find_start(uint32_t offset, StateId& id);
  StateId resume_after_call(uint32_t offset, StateId id);
  StateId call(uint32_t offset, const Instruction& instruction, StateId id);
  void branch(uint32_t offset, const Instruction& instruction, StateId id);
  void arrive(uint32_t target, StateId id);

  Code code_;
  const Conventions& conventions_;
  std::vector<FrameState> states_;
  std::vector<StateId> arrivals_;  // per byte: what entries and branches bring there
  std::vector<Change> changes_;    // of the latest sweep, ascending
  size_t arrival_count_ = 0;
  size_t arrivals_met_ = 0;
  StateId body_ = kUnreached;
  StateId jumped_over_ = kUnreached;  // set while the latest trace has ended in a jump ahead
  bool guessing_ = false;             // the state is a stray's, and no branch has borne it out yet
  bool consistent_ = true;
  bool settled_ = false;
};

}  // namespace jitagent::jvmti::frames::x86_64
