#include "tools/symbols/elf_symbols.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <unordered_map>

#include "tools/base/byte_reader.h"

namespace jitagent::symbols {
namespace {

void add_symbol(Dwfl_Module* module, int index, bool thumb, SymbolTable& table) {
  GElf_Sym symbol;
  GElf_Addr address = 0;
  GElf_Word section_index = 0;
  Elf* elf = nullptr;
  const char* text =
      dwfl_module_getsym_info(module, index, &symbol, &address, &section_index, &elf, nullptr);
  // Arm's $x and $d mark code and data; they name nothing.
  if (text == nullptr || text[0] == '\0' || text[0] == '$' || section_index == SHN_UNDEF) return;
  const int type = GELF_ST_TYPE(symbol.st_info);
  if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) return;
  if (thumb) address &= ~GElf_Addr{1};

  std::string_view name = text;
  name = name.substr(0, name.find('@', 1));  // the symbol version
  const int binding = GELF_ST_BIND(symbol.st_info);
  const uint32_t rank = alias_rank(name, binding == STB_GLOBAL, binding == STB_WEAK);
  if (symbol.st_size != 0) return table.add(name, address, symbol.st_size, rank);

  GElf_Shdr section;
  if (gelf_getshdr(elf_getscn(elf, section_index), &section) != nullptr &&
      (section.sh_flags & SHF_EXECINSTR) != 0) {
    table.add_unsized(name, address, section.sh_addr + section.sh_size, rank);
  }
}

template <typename Visit>
void for_each_section(Elf* elf, Visit visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) != nullptr) visit(section, header);
  }
}

using NameBySlot = std::unordered_map<uint64_t, std::string_view>;

NameBySlot read_imported_functions(Elf* elf) {
  NameBySlot names;
  for_each_section(elf, [&](Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type != SHT_RELA) return;
    Elf_Scn* symbol_section = elf_getscn(elf, header.sh_link);
    GElf_Shdr symbols_header;
    if (gelf_getshdr(symbol_section, &symbols_header) == nullptr) return;
    Elf_Data* symbols = elf_getdata(symbol_section, nullptr);
    Elf_Data* relocations = elf_getdata(section, nullptr);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; ++i) {
      const uint64_t type = GELF_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      GElf_Sym symbol;
      const auto index = static_cast<int>(GELF_R_SYM(relocation.r_info));
      if (gelf_getsym(symbols, index, &symbol) == nullptr) continue;
      const char* name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
      if (name != nullptr) names.emplace(relocation.r_offset, name);
    }
  });
  return names;
}

// An x86-64 stub holds `jmp *slot(%rip)`, and the slot's relocation names the function.
std::optional<uint64_t> slot_of_stub(std::string_view code, uint64_t address) {
  constexpr size_t kJumpSize = 6;
  const size_t jump = code.find("\xff\x25");
  if (jump == std::string_view::npos || jump + kJumpSize > code.size()) return std::nullopt;
  ByteReader operand(as_bytes(code.substr(jump + 2)));
  return address + jump + kJumpSize + operand.read<int32_t>();
}

void add_plt_stubs(Elf* elf, bool x86_64, SymbolTable& table) {
  size_t section_names = 0;
  if (elf_getshdrstrndx(elf, &section_names) != 0) return;
  const NameBySlot imports = x86_64 ? read_imported_functions(elf) : NameBySlot();
  for_each_section(elf, [&](Elf_Scn* section, const GElf_Shdr& header) {
    const char* name = elf_strptr(elf, section_names, header.sh_name);
    if (name == nullptr || !std::string_view(name).starts_with(".plt")) return;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) return;
    const std::string_view code(static_cast<const char*>(data->d_buf), data->d_size);
    const size_t stub_size = !x86_64 ? code.size() : header.sh_entsize == 8 ? 8 : 16;
    for (size_t offset = 0; offset < code.size(); offset += stub_size) {
      const uint64_t address = header.sh_addr + offset;
      const auto import =
          imports.find(slot_of_stub(code.substr(offset, stub_size), address).value_or(0));
      table.add(import == imports.end() ? name : std::string(import->second) + "@plt", address,
                stub_size, 0);
    }
  });
}

}  // namespace

uint32_t alias_rank(std::string_view name, bool global, bool weak) {
  const auto underscores = std::min<size_t>(name.find_first_not_of('_'), 15);
  const uint32_t binding = weak ? 0 : global ? 2 : 1;
  return binding << 16 | (15 - underscores) << 12 | std::min<size_t>(name.size(), 4095);
}

SymbolTable read_elf_symbols(const ElfFile& file) {
  GElf_Ehdr header{};
  gelf_getehdr(file.elf(), &header);
  SymbolTable table;
  const int count = dwfl_module_getsymtab(file.module());
  constexpr int kAmpleStubCount = 4096;
  table.reserve(std::max(count, 0) + size_t{kAmpleStubCount});
  for (int i = 1; i < count; ++i) add_symbol(file.module(), i, header.e_machine == EM_ARM, table);
  add_plt_stubs(file.elf(), header.e_machine == EM_X86_64, table);
  table.finish();
  return table;
}

}  // namespace jitagent::symbols
