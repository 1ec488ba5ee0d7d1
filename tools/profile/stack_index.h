// Finds a caller's callee in the table of stacks.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/profile/row_index.h"

namespace jitagent::profile {

// A new stack adds a run of nodes, each right after its caller. Those are found by looking there,
// so only the first of each run needs hashing. That keeps the hash table within the CPU's caches.
class StackIndex {
 public:
  explicit StackIndex(Table<StackId, Stack>& stacks) : stacks_(stacks) {}

  StackId intern(StackId caller, FrameId frame) {
    const Stack stack{caller, frame};
    const uint32_t next = index_of(caller) + 1;  // 0 for a root
    if (next == stacks_.size()) return stacks_.add(stack);
    if (stacks_[StackId{next}] == stack) return StackId{next};
    return intern_branch(stack);
  }

 private:
  struct Slot {
    Stack stack;
    StackId id = StackId::kNone;
  };

  Slot& slot_for(const Stack& stack) {
    const size_t mask = slots_.size() - 1;
    size_t i = mix(mix(0, index_of(stack.caller)), index_of(stack.frame)) & mask;
    while (slots_[i].id != StackId::kNone && slots_[i].stack != stack) i = (i + 1) & mask;
    return slots_[i];
  }

  StackId intern_branch(const Stack& stack) {
    Slot& slot = slot_for(stack);
    if (slot.id != StackId::kNone) return slot.id;
    check_room(stacks_.size());
    const StackId id = stacks_.add(stack);
    slot = {stack, id};
    if (++branch_count_ * 4 > slots_.size() * 3) grow();
    return id;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.id != StackId::kNone) slot_for(slot.stack) = slot;
    }
  }

  Table<StackId, Stack>& stacks_;
  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSlotCount);
  size_t branch_count_ = 0;
};

}  // namespace jitagent::profile
