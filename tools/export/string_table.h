#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace jitagent::exporter {

// Numbers strings in order of first use. The empty one is 0.
class StringTable {
 public:
  StringTable() { index_of(""); }
  StringTable(const StringTable&) = delete;
  StringTable& operator=(const StringTable&) = delete;

  uint32_t index_of(std::string_view text) {
    if (const auto known = indexes_.find(text); known != indexes_.end()) return known->second;
    const auto index = static_cast<uint32_t>(strings_.size());
    indexes_.emplace(strings_.emplace_back(text), index);
    return index;
  }

  const std::deque<std::string>& strings() const { return strings_; }

 private:
  std::deque<std::string> strings_;  // a deque, since the keys below point into it
  tsl::robin_map<std::string_view, uint32_t> indexes_;
};

}  // namespace jitagent::exporter
