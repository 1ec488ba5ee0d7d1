// The code behind a profile's symbols. It is too large to keep, so it is read on demand.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace jitagent::profile {

struct MachineCode {
  uint64_t runtime_addr = 0;
  std::span<const uint8_t> bytes;  // empty: they are not at hand
};

// One level of an inline stack.
struct SourcePosition {
  bool operator==(const SourcePosition&) const = default;

  std::string function;
  std::string short_name;  // may be empty
  std::string file;        // empty: unknown
  uint32_t line = 0;       // 0: unknown. In a caller, the line of the call.
};

// Knows the symbols in which a sample fell.
class CodeReader {
 public:
  virtual ~CodeReader() = default;

  virtual MachineCode code_of(SymbolId symbol) = 0;
  // Outermost first; empty when nothing is known.
  virtual std::vector<SourcePosition> source_at(SymbolId symbol, uint64_t offset) = 0;
  // What the symbol's code meant by this address: "name" or "name+0x20". May be empty.
  virtual std::string name_at(SymbolId symbol, uint64_t runtime_addr) = 0;
};

}  // namespace jitagent::profile
