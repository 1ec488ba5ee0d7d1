// Keeps binaries' symbols from one load of a recording to the next.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "tools/symbols/elf_file.h"
#include "tools/symbols/symbol_table.h"

namespace jitagent::symbols {

// For one thread at a time.
class SymbolCache {
 public:
  // A file without a build id is read every time.
  std::shared_ptr<const SymbolTable> symbols_of(const ElfFile& file);
  // Keeps only what was asked for since the last call.
  void forget_unused();

 private:
  // A stripped copy has the same build id, but not the same size.
  using Tables = std::map<std::pair<std::string, size_t>, std::shared_ptr<const SymbolTable>>;

  Tables used_;
  Tables unused_;
};

}  // namespace jitagent::symbols
