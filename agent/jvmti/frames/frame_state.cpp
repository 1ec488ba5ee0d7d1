#include "agent/jvmti/frames/frame_state.h"

#include <algorithm>

namespace jitagent::jvmti::frames {

FrameState::FrameState(const InstructionSet& isa, Places stack_pointer, Places return_address,
                       Places frame_pointer)
    : isa_(&isa), values_{stack_pointer, return_address, frame_pointer} {
  tidy();
}

FrameState FrameState::after_call(const InstructionSet& isa) {
  const bool pushed = isa.link_register == kNoRegister;
  return {isa,
          {in_register(isa.stack_pointer, pushed ? kWordSize : 0)},
          {pushed ? in_memory(isa.stack_pointer, 0) : in_register(isa.link_register)},
          {in_register(isa.frame_pointer)}};
}

FrameState FrameState::in_linked_frame(const InstructionSet& isa) {
  return in_linked_frame(isa, {in_register(isa.frame_pointer, 2 * kWordSize)});
}

FrameState FrameState::in_linked_frame(const InstructionSet& isa, Places stack_pointer) {
  const Register frame = isa.frame_pointer;
  FrameState state(isa, stack_pointer, {in_memory(frame, kWordSize)}, {in_memory(frame, 0)});
  state.values_[kOwnFrame] = {in_register(frame)};
  return state;
}

bool FrameState::is_known() const {
  return !values_[kStackPointer].empty() && !values_[kReturnAddress].empty() &&
         !values_[kFramePointer].empty();
}

bool FrameState::has_saved_frame_pointer() const {
  return is_known() && !values_[kFramePointer].contains(in_register(fp()));
}

bool FrameState::contradicts_return() const {
  if (isa_->link_register != kNoRegister) return frame_size().value_or(0) != 0;
  const Places& places = values_[kReturnAddress];
  return !places.contains(in_memory(sp(), 0)) &&
         std::any_of(places.begin(), places.end(),
                     [this](const Place& place) { return place.in_memory && place.reg == sp(); });
}

std::optional<int32_t> FrameState::frame_size() const {
  for (const Place& place : values_[kStackPointer]) {
    if (!place.in_memory && place.reg == sp()) return place.offset;
  }
  return std::nullopt;
}

Place FrameState::best_place(Value value) const {
  const Places& places = values_[value];
  if (places.size() == 1) return *places.begin();
  const bool has_frame = values_[kOwnFrame].contains(in_register(fp()));
  const auto rank = [&](const Place& place) {
    if (place.reg == fp() && has_frame) return 0;
    if (place.reg == sp()) return 1;
    if (place.reg == kSpill) return 4;
    return place.in_memory ? 3 : 2;
  };
  return *std::min_element(places.begin(), places.end(),
                           [&](const Place& a, const Place& b) { return rank(a) < rank(b); });
}

op_unwind_value FrameState::to_value(Value value) const {
  const Place place = best_place(value);
  if (place.reg != kSpill) {
    const uint16_t source = place.in_memory ? OP_UNWIND_MEMORY : OP_UNWIND_REGISTER;
    return {source, isa_->dwarf_numbers[place.reg], place.offset, 0};
  }
  const Place slot = best_place(kSpilledCopy);
  const uint16_t source = place.in_memory ? OP_UNWIND_INDIRECT : OP_UNWIND_MEMORY;
  return {source, isa_->dwarf_numbers[slot.reg], slot.offset, static_cast<uint32_t>(place.offset)};
}

op_unwind_rule FrameState::to_rule(uint32_t begin) const {
  if (!is_known()) return {begin, {}, {}, {}};
  return {begin, to_value(kStackPointer), to_value(kReturnAddress), to_value(kFramePointer)};
}

// Compiled code takes the address of stack slots all the time, and never finds its frame by them.
bool FrameState::is_worth_following(const Instruction& assignment) const {
  return assignment.value == 0 || assignment.target == assignment.source ||
         (bit(assignment.target) & isa_->frame_bases) != 0;
}

bool FrameState::holds_a_value(Place slot) const {
  return std::any_of(values_.begin(), values_.end(),
                     [=](const Places& places) { return places.contains(slot); });
}

// Memory below the stack pointer is dead, and a sample does not hold it.
void FrameState::add_if_usable(Places& places, bool is_in_memory, Register reg,
                               int64_t offset) const {
  if (offset < -Place::kMaxOffset || offset > Place::kMaxOffset) return;
  if (offset < 0 && (reg == kSpill || (is_in_memory && reg == sp()))) return;
  places.add({is_in_memory, reg, static_cast<int32_t>(offset)});
}

bool FrameState::is_affected_by_operands(const Instruction& instruction) const {
  switch (instruction.operation) {
    case Operation::kAssign:
      return (bit(instruction.source) & registers_) != 0 && is_worth_following(instruction);
    case Operation::kStore:
      return ((bit(instruction.source) | bit(instruction.second)) & registers_) != 0 ||
             values_[kReturnAddress].contains(in_memory(instruction.target, instruction.value));
    case Operation::kLoad:
      return holds_a_value(in_memory(instruction.source, instruction.value)) ||
             (instruction.second != kNoRegister &&
              holds_a_value(in_memory(instruction.source, instruction.value + kWordSize)));
    case Operation::kCall:
      return (isa_->caller_saved & registers_) != 0;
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
      load_all(instruction, instruction.source, instruction.value);
      break;
    case Operation::kStore:
      store_all(instruction, instruction.target, instruction.value);
      break;
    case Operation::kPush:
      assign(sp(), sp(), -instruction.value);
      store_all(instruction, sp(), 0);
      break;
    case Operation::kPop:
      pop(instruction);
      break;
    case Operation::kLeave:
      assign(sp(), fp(), 0);
      pop({.target = fp(), .value = kWordSize});
      break;
    case Operation::kCall:
      clobber(isa_->caller_saved);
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
      source == sp() && target == fp() && values_[kFramePointer].contains(in_memory(sp(), addend));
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
  if (builds_frame) values_[kOwnFrame] = {in_register(fp()), in_register(sp(), addend)};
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
  if (source == isa_->result && return_address.contains(slot) &&
      !return_address.contains(in_register(source))) {
    return_address.remove_if([](const Place& place) { return place.in_memory; });
  }
  if (source == sp() || (slot.reg == sp() && slot.offset < 0)) return;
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
    if (value != kStackPointer || !values_[kOwnFrame].contains(in_register(fp()))) continue;
    // The interpreter pushes its caller's stack pointer, and reaches it through its frame.
    for (const Place& frame : values_[kOwnFrame]) {
      if (frame.in_memory || frame.reg != slot.reg) continue;
      add_if_usable(places, true, fp(), int64_t{slot.offset} - frame.offset);
    }
  }
}

// The base is loaded last, since both addresses depend on it.
void FrameState::load_all(const Instruction& instruction, Register base, int32_t offset) {
  const bool is_pair = instruction.second != kNoRegister;
  const bool loads_base = instruction.target == base;
  if (is_pair && loads_base) load(instruction.second, in_memory(base, offset + kWordSize));
  if (instruction.target != kNoRegister) load(instruction.target, in_memory(base, offset));
  if (is_pair && !loads_base) load(instruction.second, in_memory(base, offset + kWordSize));
}

void FrameState::store_all(const Instruction& instruction, Register base, int32_t offset) {
  store(in_memory(base, offset), instruction.source);
  if (instruction.second != kNoRegister) {
    store(in_memory(base, offset + kWordSize), instruction.second);
  }
}

void FrameState::pop(const Instruction& instruction) {
  load_all(instruction, sp(), 0);
  if (instruction.target != sp()) assign(sp(), sp(), instruction.value);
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

void append_rule(RuleList& rules, uint32_t begin, const FrameState* state) {
  const auto same = [](const op_unwind_value& a, const op_unwind_value& b) {
    return a.source == b.source && a.reg == b.reg && a.offset == b.offset && a.addend == b.addend;
  };
  const op_unwind_rule rule =
      state != nullptr ? state->to_rule(begin) : op_unwind_rule{begin, {}, {}, {}};
  if (rules.empty() || !same(rule.stack_pointer, rules.back().stack_pointer) ||
      !same(rule.return_address, rules.back().return_address) ||
      !same(rule.frame_pointer, rules.back().frame_pointer)) {
    rules.push_back(rule);
  }
}

}  // namespace jitagent::jvmti::frames
