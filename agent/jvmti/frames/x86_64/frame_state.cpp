#include "agent/jvmti/frames/x86_64/frame_state.h"

#include <algorithm>

namespace jitagent::jvmti::frames::x86_64 {
namespace {

constexpr int32_t kWord = 8;

constexpr RegisterSet kCallerSaved = bit(kRax) | bit(kRcx) | bit(kRdx) | bit(kRsi) | bit(kRdi) |
                                     bit(kR8) | bit(kR9) | bit(kR10) | bit(kR11);

constexpr std::array<uint16_t, 16> kDwarfNumbers = {0, 2, 1,  3,  7,  6,  4,  5,
                                                    8, 9, 10, 11, 12, 13, 14, 15};

// Memory below rsp is dead, and a sample does not hold it.
void add_if_usable(Places& places, bool is_in_memory, Register reg, int64_t offset) {
  if (offset < -Place::kMaxOffset || offset > Place::kMaxOffset) return;
  if (offset < 0 && (reg == kSpill || (is_in_memory && reg == kRsp))) return;
  places.add({is_in_memory, reg, static_cast<int32_t>(offset)});
}

// Compiled code takes the address of stack slots all the time, and never finds its frame by them.
bool is_worth_following(const Instruction& assignment) {
  return assignment.value == 0 || assignment.target == assignment.source ||
         (bit(assignment.target) & (bit(kRsp) | bit(kRbp) | bit(kR13))) != 0;
}

}  // namespace

FrameState::FrameState(Places stack_pointer, Places return_address, Places frame_pointer)
    : values_{stack_pointer, return_address, frame_pointer} {
  tidy();
}

FrameState FrameState::after_call() {
  return {{in_register(kRsp, kWord)}, {in_memory(kRsp, 0)}, {in_register(kRbp)}};
}

FrameState FrameState::in_rbp_frame(Places stack_pointer) {
  FrameState state(stack_pointer, {in_memory(kRbp, kWord)}, {in_memory(kRbp, 0)});
  state.values_[kOwnFrame] = {in_register(kRbp)};
  return state;
}

bool FrameState::is_known() const {
  return !values_[kStackPointer].empty() && !values_[kReturnAddress].empty() &&
         !values_[kFramePointer].empty();
}

bool FrameState::has_saved_frame_pointer() const {
  return is_known() && !values_[kFramePointer].contains(in_register(kRbp));
}

bool FrameState::contradicts_return() const {
  const Places& places = values_[kReturnAddress];
  return !places.contains(in_memory(kRsp, 0)) &&
         std::any_of(places.begin(), places.end(),
                     [](const Place& place) { return place.in_memory && place.reg == kRsp; });
}

std::optional<int32_t> FrameState::frame_size() const {
  for (const Place& place : values_[kStackPointer]) {
    if (!place.in_memory && place.reg == kRsp) return place.offset;
  }
  return std::nullopt;
}

Place FrameState::best_place(Value value) const {
  const bool has_frame = values_[kOwnFrame].contains(in_register(kRbp));
  const auto rank = [has_frame](const Place& place) {
    if (place.reg == kRbp && has_frame) return 0;
    if (place.reg == kRsp) return 1;
    if (place.reg == kSpill) return 4;
    return place.in_memory ? 3 : 2;
  };
  return *std::min_element(values_[value].begin(), values_[value].end(),
                           [&](const Place& a, const Place& b) { return rank(a) < rank(b); });
}

op_unwind_value FrameState::to_value(Value value) const {
  const Place place = best_place(value);
  if (place.reg != kSpill) {
    const uint16_t source = place.in_memory ? OP_UNWIND_MEMORY : OP_UNWIND_REGISTER;
    return {source, kDwarfNumbers[place.reg], place.offset, 0};
  }
  const Place slot = best_place(kSpilledCopy);
  const uint16_t source = place.in_memory ? OP_UNWIND_INDIRECT : OP_UNWIND_MEMORY;
  return {source, kDwarfNumbers[slot.reg], slot.offset, static_cast<uint32_t>(place.offset)};
}

op_unwind_rule FrameState::to_rule(uint32_t begin) const {
  if (!is_known()) return {begin, {}, {}, {}};
  return {begin, to_value(kStackPointer), to_value(kReturnAddress), to_value(kFramePointer)};
}

bool FrameState::is_affected_by_operands(const Instruction& instruction) const {
  switch (instruction.operation) {
    case Operation::kAssign:
      return (bit(instruction.source) & registers_) != 0 && is_worth_following(instruction);
    case Operation::kStore:
      return (bit(instruction.source) & registers_) != 0 ||
             values_[kReturnAddress].contains(in_memory(instruction.target, instruction.value));
    case Operation::kLoad: {
      const Place slot = in_memory(instruction.source, instruction.value);
      return std::any_of(values_.begin(), values_.end(),
                         [&](const Places& places) { return places.contains(slot); });
    }
    case Operation::kCall:
      return (kCallerSaved & registers_) != 0;
    case Operation::kPush:
    case Operation::kPop:
    case Operation::kLeave:
      return registers_ != 0;
    default:
      return false;
  }
}

void FrameState::apply(const Instruction& instruction) {
  switch (instruction.operation) {
    case Operation::kAssign:
      is_worth_following(instruction)
          ? assign(instruction.target, instruction.source, instruction.value)
          : clobber(instruction.written);
      break;
    case Operation::kLoad:
      load(instruction.target, in_memory(instruction.source, instruction.value));
      break;
    case Operation::kStore:
      store(in_memory(instruction.target, instruction.value), instruction.source);
      break;
    case Operation::kPush:
      assign(kRsp, kRsp, -kWord);
      store(in_memory(kRsp, 0), instruction.source);
      break;
    case Operation::kPop:
      pop(instruction.target);
      break;
    case Operation::kLeave:
      assign(kRsp, kRbp, 0);
      pop(kRbp);
      break;
    case Operation::kCall:
      clobber(kCallerSaved);
      break;
    default:
      clobber(instruction.written);
  }
  tidy();
}

void FrameState::clobber(RegisterSet registers) {
  for (Places& places : values_) {
    places.remove_if([=](const Place& place) { return (bit(place.reg) & registers) != 0; });
  }
}

void FrameState::assign(Register target, Register source, int32_t addend) {
  const bool builds_frame =
      source == kRsp && target == kRbp && values_[kFramePointer].contains(in_memory(kRsp, addend));
  for (Places& places : values_) {
    if (places.empty()) continue;
    Places after = places;
    after.remove_if([=](const Place& place) { return place.reg == target; });
    for (const Place& place : places) {
      if (place.reg != source) continue;
      add_if_usable(after, place.in_memory, target, int64_t{place.offset} - addend);
    }
    places = after;
  }
  if (builds_frame) values_[kOwnFrame] = {in_register(kRbp), in_register(kRsp, addend)};
}

void FrameState::load(Register target, const Place& slot) {
  if (values_[kSpilledCopy].contains(slot)) return assign(target, kSpill, 0);
  if (values_[kOwnFrame].contains(slot)) {
    if (values_[kOwnFrame].contains(in_register(target))) return;
    for (const Place place : values_[kOwnFrame]) {
      if (!place.in_memory) return assign(target, static_cast<Register>(place.reg), place.offset);
    }
  }
  for (Places& places : values_) {
    const bool is_loaded = places.contains(slot);
    places.remove_if([=](const Place& place) { return place.reg == target; });
    if (is_loaded) places.add(in_register(target));
  }
}

void FrameState::store(const Place& slot, Register source) {
  Places& return_address = values_[kReturnAddress];
  // A call's result that replaces the return address is the start of an exception handler. The byte
  // before that, where unwinders look, may have any other rule.
  if (source == kRax && return_address.contains(slot) &&
      !return_address.contains(in_register(kRax))) {
    return_address.remove_if([](const Place& place) { return place.in_memory; });
  }
  if (source == kRsp || (slot.reg == kRsp && slot.offset < 0)) return;
  const bool points_into_stack =
      std::any_of(return_address.begin(), return_address.end(),
                  [=](const Place& place) { return place.in_memory && place.reg == source; });
  if (points_into_stack && !values_[kOwnFrame].contains(in_register(source))) {
    assign(kSpill, source, 0);
    values_[kSpilledCopy] = {slot};
    return;
  }
  for (const Value value : {kStackPointer, kReturnAddress, kFramePointer, kOwnFrame}) {
    Places& places = values_[value];
    if (!places.contains(in_register(source))) continue;
    // A register that was saved is about to be reused, so it is not worth watching any longer.
    if (value != kOwnFrame) {
      places.remove_if([=](const Place& place) { return place == in_register(source); });
    }
    places.add(slot);
    if (value != kStackPointer || !values_[kOwnFrame].contains(in_register(kRbp))) continue;
    // The interpreter pushes its caller's rsp, and from then on reaches it through rbp.
    for (const Place& frame : values_[kOwnFrame]) {
      if (frame.in_memory || frame.reg != slot.reg) continue;
      add_if_usable(places, true, kRbp, int64_t{slot.offset} - frame.offset);
    }
  }
}

void FrameState::pop(Register target) {
  if (target != kNoRegister) load(target, in_memory(kRsp, 0));
  if (target != kRsp) assign(kRsp, kRsp, kWord);
}

void FrameState::tidy() {
  if (values_[kSpilledCopy].empty() && (registers_ & bit(kSpill)) != 0) clobber(bit(kSpill));
  registers_ = 0;
  for (const Places& places : values_) {
    for (const Place& place : places) registers_ |= bit(place.reg);
  }
}

bool FrameState::implies(const FrameState& other) const {
  for (size_t value = 0; value < kValueCount; ++value) {
    for (const Place& place : other.values_[value]) {
      if (!values_[value].contains(place)) return false;
    }
  }
  return true;
}

void FrameState::intersect(const FrameState& other) {
  for (size_t value = 0; value < kValueCount; ++value) {
    values_[value].remove_if(
        [&](const Place& place) { return !other.values_[value].contains(place); });
  }
  tidy();
}

}  // namespace jitagent::jvmti::frames::x86_64
