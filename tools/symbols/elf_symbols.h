#pragma once

#include "tools/symbols/elf_file.h"
#include "tools/symbols/symbol_table.h"

namespace jitagent::symbols {

// The code symbols of the file's .symtab, else of its debug file's, else of .dynsym and
// .gnu_debugdata; and NAME@plt for its call stubs.
SymbolTable read_elf_symbols(const ElfFile& file);

// Of two names for one function, people know the one with the higher rank.
uint32_t alias_rank(std::string_view name, bool global, bool weak);

}  // namespace jitagent::symbols
