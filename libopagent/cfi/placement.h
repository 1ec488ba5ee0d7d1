// Chooses where perf sees an unwinding table.
//
// perf's libunwind reads a table through the profiled address space, right behind the code. A VM
// has its next function there, so one of the two would hide the other. But perf takes a file's base
// address from its lowest mapping. So the code is mapped at its own address with its true size, and
// once more, table and all, at a low address where nothing runs: its shadow.
//
//   shadows   [a|table]      [b|table]   [c  |table]
//   code                                                        ...   [a][b][c  ]
//
// perf inject names a file after its load's code_index, and maps it at the load's address. A shadow
// is therefore a one-byte load with the code's index, whose file the code's own load then replaces.
//
// A shadow's address is the code's, spread out. Code that does not overlap thus has shadows that do
// not overlap, reused addresses reuse their shadows, and nothing has to be remembered.
#pragma once

#include <cstdint>

namespace jitagent::opagent {

// Between the addresses that programs ask for (below 1 TiB) and ZGC's heap (from 4 TiB).
inline constexpr uint64_t kShadowBegin = uint64_t{1} << 40;
inline constexpr uint64_t kShadowEnd = uint64_t{3} << 40;

// perf puts the table this far behind the start of the code.
constexpr uint64_t table_offset(uint64_t code_size) {
  return (code_size + 7) & ~uint64_t{7};
}

// The address of the shadow, or 0 if the code lies too low to have one or the table is too large.
uint64_t place_shadow(uint64_t vma, uint64_t code_size, uint64_t table_size);

}  // namespace jitagent::opagent
