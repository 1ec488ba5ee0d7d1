// What is known, before one instruction, about the way to the caller.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "agent/jvmti/frames/instruction.h"
#include "libopagent.h"

namespace jitagent::jvmti::frames {

using RuleList = std::vector<op_unwind_rule>;

// One way to get a value: a register plus an offset, or the word at that address.
struct Place {
  // No frame is larger.
  static constexpr int32_t kMaxOffset = (1 << 24) - 1;

  uint32_t in_memory : 1;
  uint32_t reg : 6;
  int32_t offset : 25;

  bool operator==(const Place& other) const {
    return std::bit_cast<uint32_t>(*this) == std::bit_cast<uint32_t>(other);
  }
};

constexpr Place in_register(Register reg, int32_t offset = 0) {
  return {false, reg, std::clamp(offset, -Place::kMaxOffset, Place::kMaxOffset)};
}
constexpr Place in_memory(Register reg, int32_t offset) {
  return {true, reg, std::clamp(offset, -Place::kMaxOffset, Place::kMaxOffset)};
}

// The known ways to get one value. When code destroys one of them, the others remain.
class Places {
 public:
  Places() = default;
  Places(std::initializer_list<Place> places) {
    for (const Place& place : places) add(place);
  }

  const Place* begin() const { return places_.data(); }
  const Place* end() const { return places_.data() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  bool contains(const Place& wanted) const {
    for (const Place& place : *this) {
      if (place == wanted) return true;
    }
    return false;
  }

  // A full set forgets the new place, which is safe.
  void add(const Place& place) {
    if (size_ < places_.size() && !contains(place)) places_[size_++] = place;
  }

  template <typename Predicate>
  void remove_if(Predicate doomed) {
    uint32_t kept = 0;
    for (const Place& place : *this) {
      if (!doomed(place)) places_[kept++] = place;
    }
    size_ = kept;
  }

 private:
  std::array<Place, 6> places_ = {};
  uint32_t size_ = 0;
};

class FrameState {
 public:
  // Knows nothing.
  explicit FrameState(const InstructionSet& isa) : isa_(&isa) {}
  // The three values are the caller's.
  FrameState(const InstructionSet& isa, Places stack_pointer, Places return_address,
             Places frame_pointer);

  static FrameState after_call(const InstructionSet& isa);
  // The frame pointer points at the caller's, which has the return address above it. The caller's
  // stack pointer is the address above both, unless it is given.
  static FrameState in_linked_frame(const InstructionSet& isa);
  static FrameState in_linked_frame(const InstructionSet& isa, Places stack_pointer);

  bool is_known() const;
  bool has_saved_frame_pointer() const;
  // Whether a return from here would leave something on the stack, or take too much off it.
  bool contradicts_return() const;
  // How far the stack pointer lies below the caller's.
  std::optional<int32_t> frame_size() const;
  op_unwind_rule to_rule(uint32_t begin) const;

  // Whether `apply` could change anything. Most instructions stop here.
  bool is_affected_by(const Instruction& instruction) const {
    if ((instruction.written & registers_) != 0) return true;
    return instruction.operation > Operation::kNop && instruction.operation <= Operation::kCall &&
           is_affected_by_operands(instruction);
  }
  // Moves past the instruction; for a call, to where it has returned.
  void apply(const Instruction& instruction);

  // Whether all that `other` knows is known here too.
  bool implies(const FrameState& other) const;
  // Keeps what both know.
  void intersect(const FrameState& other);

 private:
  enum Value : uint8_t {
    kStackPointer,
    kReturnAddress,
    kFramePointer,
    // The code's own frame pointer, so that saving and restoring it loses nothing.
    kOwnFrame,
    // A copy of the stack pointer that the code has put on the stack, to restore it from. Other
    // places are based on that copy as if it were in a register, kSpill.
    kSpilledCopy,
    kValueCount,
  };

  Register sp() const { return isa_->stack_pointer; }
  Register fp() const { return isa_->frame_pointer; }

  bool is_affected_by_operands(const Instruction& instruction) const;
  bool is_worth_following(const Instruction& assignment) const;
  bool holds_a_value(Place slot) const;
  void add_if_usable(Places& places, bool is_in_memory, Register reg, int64_t offset) const;
  Place best_place(Value value) const;
  op_unwind_value to_value(Value value) const;

  void clobber(RegisterSet registers);
  void assign(Register target, Register source, int32_t addend);
  void load(Register target, const Place& slot);
  void store(const Place& slot, Register source);
  void load_all(const Instruction& instruction, Register base, int32_t offset);
  void store_all(const Instruction& instruction, Register base, int32_t offset);
  void pop(const Instruction& instruction);
  void tidy();

  const InstructionSet* isa_;
  std::array<Places, kValueCount> values_;
  RegisterSet registers_ = 0;  // that any place names
};

// Starts a rule at `begin`, unless the one before says the same. Without a state it ends the stack.
void append_rule(RuleList& rules, uint32_t begin, const FrameState* state);

}  // namespace jitagent::jvmti::frames
