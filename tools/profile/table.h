// A vector that only its own kind of index can address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace jitagent::profile {

// Ids are `enum class X : uint32_t { kNone = UINT32_MAX }`, and count from 0 without gaps.
template <typename Id>
constexpr uint32_t index_of(Id id) {
  return static_cast<uint32_t>(id);
}

template <typename Id, typename Row>
class Table {
 public:
  Table() = default;
  explicit Table(size_t size, const Row& row = Row()) : rows_(size, row) {}

  Id add(Row row) {
    rows_.push_back(std::move(row));
    return static_cast<Id>(rows_.size() - 1);
  }

  const Row& operator[](Id id) const { return rows_[index_of(id)]; }
  Row& operator[](Id id) { return rows_[index_of(id)]; }

  size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  void reserve(size_t size) { rows_.reserve(size); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  auto begin() { return rows_.begin(); }
  auto end() { return rows_.end(); }

  // For `for (FrameId id : frames.ids())`.
  struct Ids {
    struct Iterator {
      uint32_t index;
      Id operator*() const { return static_cast<Id>(index); }
      void operator++() { ++index; }
      bool operator==(const Iterator&) const = default;
    };
    uint32_t count;
    Iterator begin() const { return {0}; }
    Iterator end() const { return {count}; }
  };
  Ids ids() const { return {static_cast<uint32_t>(rows_.size())}; }

 private:
  std::vector<Row> rows_;
};

}  // namespace jitagent::profile
