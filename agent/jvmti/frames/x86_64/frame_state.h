// What is known, before one instruction, about the way to the caller.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "agent/jvmti/frames/x86_64/instruction.h"
#include "libopagent.h"

namespace jitagent::jvmti::frames::x86_64 {

// One way to get a value: a register plus an offset, or the word at that address.
struct Place {
  // No frame is larger.
  static constexpr int32_t kMaxOffset = (1 << 24) - 1;

  uint32_t in_memory : 1;
  uint32_t reg : 5;
  int32_t offset : 26;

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
  FrameState() = default;
  // The three values are the caller's.
  FrameState(Places stack_pointer, Places return_address, Places frame_pointer);

  static FrameState after_call();
  // Inside a frame that `push rbp; mov rbp, rsp` built.
  static FrameState in_rbp_frame(Places stack_pointer = {in_register(kRbp, 16)});

  bool is_known() const;
  bool has_saved_frame_pointer() const;
  // Whether the return address is known to be somewhere else on the stack than at its top.
  bool contradicts_return() const;
  // How far rsp lies below the caller's.
  std::optional<int32_t> frame_size() const;
  op_unwind_rule to_rule(uint32_t begin) const;

  // Whether `apply` could change anything. Most instructions stop here.
  bool is_affected_by(const Instruction& instruction) const {
    if ((instruction.written & registers_) != 0) return true;
    return instruction.operation > Operation::kNop && is_affected_by_operands(instruction);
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
    // The code's own rbp, so that saving and restoring it loses nothing.
    kOwnFrame,
    // A copy of rsp that the code has put on the stack, to restore rsp from. Other places are based
    // on it as if it were in a register, kSpill.
    kSpilledCopy,
    kValueCount,
  };

  bool is_affected_by_operands(const Instruction& instruction) const;
  Place best_place(Value value) const;
  op_unwind_value to_value(Value value) const;

  void clobber(RegisterSet registers);
  void assign(Register target, Register source, int32_t addend);
  void load(Register target, const Place& slot);
  void store(const Place& slot, Register source);
  void pop(Register target);
  void tidy();

  std::array<Places, kValueCount> values_;
  RegisterSet registers_ = 0;  // that any place names
};

}  // namespace jitagent::jvmti::frames::x86_64
