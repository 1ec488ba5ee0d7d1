// A hash table whose slots can be fetched from memory before they are needed. robin-map cannot do
// that, and the look-up of sites, which every frame goes through, mostly waits for memory.
#pragma once

#include <cstdint>
#include <vector>

namespace jitagent::attribute {

// A Slot has `bool is_empty() const`, true when default-constructed, and `uint64_t hash() const`.
template <typename Slot>
class ProbingTable {
 public:
  const Slot& first_slot(uint64_t hash) const { return slots_[hash & mask_]; }

  // The slot that `matches`, or else an empty one, which the caller must fill.
  template <typename Matches>
  Slot& find(uint64_t hash, Matches matches) {
    for (size_t index = hash & mask_;; index = (index + 1) & mask_) {
      Slot& slot = slots_[index];
      if (slot.is_empty()) return ++count_ * 3 <= mask_ * 2 ? slot : grow(hash);
      if (matches(slot)) return slot;
    }
  }

 private:
  Slot& empty_slot(uint64_t hash) {
    while (!slots_[hash & mask_].is_empty()) ++hash;
    return slots_[hash & mask_];
  }

  [[gnu::noinline]] Slot& grow(uint64_t hash) {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    mask_ = slots_.size() - 1;
    for (const Slot& slot : old) {
      if (!slot.is_empty()) empty_slot(slot.hash()) = slot;
    }
    return empty_slot(hash);
  }

  size_t mask_ = 63;
  std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);
  size_t count_ = 0;
};

}  // namespace jitagent::attribute
