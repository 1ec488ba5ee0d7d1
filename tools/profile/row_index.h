// Finds equal rows in a table, at four bytes a slot.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "tools/profile/table.h"

namespace jitagent::profile {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

inline constexpr size_t kFirstSlotCount = 1024;

// Ids have 32 bits.
inline void check_room(size_t row_count) {
  if (row_count > INT32_MAX) {
    throw std::length_error("the profile is too large; take a part of it with --from and --to");
  }
}

// Traits has `static uint64_t hash(const Row&)` and `static bool same(const Row&, const Row&)`.
// Every row of the table must be added through the index.
template <typename Id, typename Row, typename Traits>
class RowIndex {
 public:
  explicit RowIndex(Table<Id, Row>& table) : table_(table), slots_(kFirstSlotCount, Id::kNone) {}

  Id intern(const Row& row) {
    const size_t mask = slots_.size() - 1;
    size_t slot = Traits::hash(row) & mask;
    for (; slots_[slot] != Id::kNone; slot = (slot + 1) & mask) {
      if (Traits::same(table_[slots_[slot]], row)) return slots_[slot];
    }
    const Id id = slots_[slot] = table_.add(row);
    if (table_.size() * 2 > slots_.size()) grow();
    return id;
  }

  // Called in this order over a batch of rows, these two let the cache misses of intern() overlap.
  void prefetch_slot(const Row& row) const { __builtin_prefetch(&first_slot(row)); }
  void prefetch_row(const Row& row) const {
    if (const Id id = first_slot(row); id != Id::kNone) __builtin_prefetch(&table_[id]);
  }

 private:
  const Id& first_slot(const Row& row) const {
    return slots_[Traits::hash(row) & (slots_.size() - 1)];
  }

  void grow() {
    check_room(slots_.size());
    const size_t mask = 2 * slots_.size() - 1;
    slots_ = std::vector<Id>();  // so that old and new never fill memory together
    slots_.assign(mask + 1, Id::kNone);
    for (const Id id : table_.ids()) {
      size_t slot = Traits::hash(table_[id]) & mask;
      while (slots_[slot] != Id::kNone) slot = (slot + 1) & mask;
      slots_[slot] = id;
    }
  }

  Table<Id, Row>& table_;
  std::vector<Id> slots_;
};

}  // namespace jitagent::profile
