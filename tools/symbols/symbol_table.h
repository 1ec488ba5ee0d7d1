// Names by address, for code that stays where it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitagent::symbols {

struct Symbol {
  std::string_view name;  // as in the file; lives as long as its table
  uint64_t address = 0;
  uint64_t size = 0;
};

class SymbolTable {
 public:
  // Room that stays unused costs no memory.
  void reserve(size_t count);
  // Of several names for one address, the one of highest rank is kept.
  void add(std::string_view name, uint64_t address, uint64_t size, uint32_t rank);
  // For a symbol of unknown size: it ends at the next symbol, or at `limit`.
  void add_unsized(std::string_view name, uint64_t address, uint64_t limit, uint32_t rank);
  // Call once, between adding and finding.
  void finish();

  // The innermost symbol that covers the address.
  std::optional<Symbol> find(uint64_t address) const;
  bool empty() const { return entries_.empty(); }

 private:
  static constexpr uint32_t kNoEntry = (uint32_t{1} << 31) - 1;
  static constexpr size_t kLongestName = (size_t{1} << 24) - 1;
  // Packed, since touching fresh memory is much of the time that a large table takes.
  struct Entry {
    uint64_t begin;
    uint64_t end;
    uint64_t name_offset : 40;
    uint64_t name_size : 24;
    uint32_t rank;
    uint32_t enclosing : 31 = kNoEntry;
    uint32_t sized : 1 = 1;
  };

  std::vector<Entry> entries_;
  std::vector<uint64_t> begins_;  // those of entries_, closer together for searching
  std::string names_;             // each ends in a NUL
};

}  // namespace jitagent::symbols
