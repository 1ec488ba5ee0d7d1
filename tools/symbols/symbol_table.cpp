#include "tools/symbols/symbol_table.h"

#include <algorithm>
#include <tuple>

#include "tools/base/search.h"

namespace jitagent::symbols {

void SymbolTable::reserve(size_t count) {
  constexpr size_t kAmpleNameSize = 96;
  entries_.reserve(count);
  names_.reserve(count * kAmpleNameSize);
}

void SymbolTable::add(std::string_view name, uint64_t address, uint64_t size, uint32_t rank) {
  name = name.substr(0, kLongestName);
  entries_.push_back(
      {address, address + std::min(size, ~address), names_.size(), name.size(), rank});
  names_.append(name).push_back('\0');
}

void SymbolTable::add_unsized(std::string_view name, uint64_t address, uint64_t limit,
                              uint32_t rank) {
  add(name, address, limit - std::min(address, limit), rank);
  entries_.back().sized = 0;
}

void SymbolTable::finish() {
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    if (a.begin != b.begin) return a.begin < b.begin;
    return std::tuple(b.sized, b.rank, a.name_offset) < std::tuple(a.sized, a.rank, b.name_offset);
  });
  const auto same_address = [](const Entry& a, const Entry& b) { return a.begin == b.begin; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), same_address), entries_.end());
  begins_.reserve(entries_.size());
  for (const Entry& entry : entries_) begins_.push_back(entry.begin);

  for (uint32_t i = 1; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    Entry& previous = entries_[i - 1];
    if (!previous.sized) previous.end = std::min(previous.end, entry.begin);
    uint32_t outer = i - 1;
    while (outer != kNoEntry && entries_[outer].end <= entry.begin) {
      outer = entries_[outer].enclosing;
    }
    entry.enclosing = outer;
    if (!entry.sized && outer != kNoEntry) entry.end = std::min(entry.end, entries_[outer].end);
  }
}

std::optional<Symbol> SymbolTable::find(uint64_t address) const {
  const size_t before = count_up_to(begins_, address);
  uint32_t index = before == 0 ? kNoEntry : before - 1;
  while (index != kNoEntry && entries_[index].end <= address) index = entries_[index].enclosing;
  if (index == kNoEntry) return std::nullopt;
  const Entry& entry = entries_[index];
  return Symbol{
      {&names_[entry.name_offset], entry.name_size}, entry.begin, entry.end - entry.begin};
}

}  // namespace jitagent::symbols
