// Numbers distinct items in the order of their arrival.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory_resource>
#include <vector>

namespace jitagent::jvmti {

// `Traits` has key(item), a number in which items mostly differ, and same(item, item).
template <typename Item, typename Traits>
class Numbering {
 public:
  Numbering(size_t expected_count, std::pmr::memory_resource* memory)
      : items_(memory),
        slots_(std::bit_ceil(std::max<size_t>(2 * expected_count, 16)), kEmpty, memory) {
    items_.reserve(expected_count);
  }

  uint32_t number(const Item& item) {
    uint32_t& slot = slot_for(item);
    if (slot != kEmpty) return slot;
    const auto number = static_cast<uint32_t>(items_.size());
    items_.push_back(item);
    slot = number;
    if (2 * items_.size() > slots_.size()) grow();
    return number;
  }

  const std::pmr::vector<Item>& items() const { return items_; }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  uint32_t& slot_for(const Item& item) {
    for (size_t at = Traits::key(item) * uint64_t{0x9E3779B97F4A7C15} >> 40;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == kEmpty || Traits::same(items_[slot], item)) return slot;
    }
  }

  [[gnu::noinline]] void grow() {
    slots_.assign(4 * slots_.size(), kEmpty);
    for (uint32_t i = 0; i < items_.size(); ++i) slot_for(items_[i]) = i;
  }

  std::pmr::vector<Item> items_;
  std::pmr::vector<uint32_t> slots_;
};

}  // namespace jitagent::jvmti
