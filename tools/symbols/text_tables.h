// Symbol tables in text form. Lines that make no sense are skipped.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

}  // namespace jitagent::symbols
