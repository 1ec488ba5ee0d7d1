#include "tools/symbols/symbol_cache.h"

#include "tools/symbols/elf_symbols.h"

namespace jitagent::symbols {

std::shared_ptr<const SymbolTable> SymbolCache::symbols_of(const ElfFile& file) {
  const auto read = [&] { return std::make_shared<const SymbolTable>(read_elf_symbols(file)); };
  const Tables::key_type key{file.build_id(), file.bytes().size()};
  if (key.first.empty()) return read();
  used_.insert(unused_.extract(key));
  std::shared_ptr<const SymbolTable>& table = used_[key];
  if (!table) table = read();
  return table;
}

void SymbolCache::forget_unused() {
  unused_ = std::exchange(used_, {});
}

}  // namespace jitagent::symbols
