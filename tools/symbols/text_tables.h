// Symbol tables in text form. Lines that make no sense are skipped.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/symbols/symbol_table.h"

namespace jitagent::symbols {

struct PerfMapContents {
  SymbolTable symbols;
  SymbolTable reused;  // nameless: the bytes that an earlier line gave another name
};

// perf-PID.map: "START SIZE NAME". It has no times, so for each byte the last line wins.
PerfMapContents parse_perf_map(std::string_view text);

struct Kallsyms {
  SymbolTable symbols;  // empty when the kernel hid the addresses
  uint64_t reference_addr = 0;
};

// "ADDRESS TYPE NAME [MODULE]". Also looks for the symbol called `reference`.
Kallsyms parse_kallsyms(std::string_view text, std::string_view reference);

// The kernel's own code, as /proc/kallsyms lists it: in order, and up to _etext. It gives the same
// names as parse_kallsyms, but reads only the lines that a search visits.
class SortedKallsyms {
 public:
  explicit SortedKallsyms(std::string text);

  // Also when the kernel hid the addresses.
  bool empty() const { return end_ == 0; }
  // 0 for an unknown name.
  uint64_t address_of(std::string_view name) const;
  bool covers(uint64_t address) const { return begin_ <= address && address < end_; }
  // The address must be covered.
  std::optional<Symbol> find(uint64_t address) const;

 private:
  std::string text_;
  std::vector<uint32_t> line_offsets_;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
};

}  // namespace jitagent::symbols
