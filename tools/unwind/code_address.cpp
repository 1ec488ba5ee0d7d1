#include "tools/unwind/code_address.h"

#include <dwarf.h>
#include <elf.h>

#include "tools/unwind/prologue.h"

namespace jitagent::unwind {
namespace {

using runtimes::WithoutPrologue;

std::optional<Rules> find_native_rules(const CodeAddress& code, bool interrupted,
                                       const Machine& machine) {
  const symbols::ElfFile* file = code.image->elf();
  if (file == nullptr) return std::nullopt;
  if (auto rules = native_rules(file->module(), code.address, machine)) return rules;
  const std::optional<symbols::Symbol> symbol = code.image->find_symbol(code.address);
  if (!symbol) return std::nullopt;
  return prologue_reader_for(machine).frame_pointer_rules(
      {code.image->code_of(*symbol), code.address - symbol->address, interrupted});
}

// The frame pointer leads to the caller's, with the return address right above it.
Rules frame_record_rules(const Machine& machine) {
  const auto word_at = [&](uint64_t offset) -> Expression {
    return {{DW_OP_bregx, machine.fp, offset}, {DW_OP_deref}};
  };
  return {{{DW_OP_bregx, machine.fp, 16}}, word_at(8), {{machine.fp, word_at(0)}}};
}

std::optional<Rules> table_rules(const CodeAddress& code, const jitdump::UnwindingInfo& table) {
  const jitdump::Load load = code.dump->load_of(*code.body);
  // perf puts the table behind the code, and its relative addresses count on that.
  const uint64_t table_addr = load.code_addr + (load.code_size + 7) / 8 * 8;
  try {
    return eh_frame_rules(
        ByteReader(table.eh_frame, code.dump->path(), 0, code.dump->header().swapped), table_addr,
        load.code_addr + code.address);
  } catch (const Error&) {
    return std::nullopt;  // counted as code without a rule
  }
}

std::optional<Rules> find_generated_rules(const CodeAddress& code, bool interrupted,
                                          const Machine& machine) {
  const std::optional<jitdump::UnwindingInfo> table = code.dump->unwinding_of(*code.body);
  if (table && !table->eh_frame.empty()) return table_rules(code, *table);
  if ((code.is_in_interpreter() && interrupted) || is_frameless_interpreter_code(code, machine)) {
    return std::nullopt;
  }
  const Bytes bytes = code.dump->load_of(*code.body).code;
  const PrologueReader& prologues = prologue_reader_for(machine);
  // An empty table asks for frame pointers to be followed.
  const bool vouched_for =
      table.has_value() || code.without_prologue == WithoutPrologue::kHasFramePointer ||
      (code.is_in_interpreter() && prologues.has_frame_pointer_prologue(bytes));
  return prologues.frame_pointer_rules({bytes, code.address, interrupted, vouched_for});
}

}  // namespace

bool is_frameless_interpreter_code(const CodeAddress& code, const Machine& machine) {
  return code.is_in_interpreter() && code.interpreter_lacks_frame != nullptr &&
         machine.elf_mach == EM_X86_64 &&
         code.interpreter_lacks_frame(code.dump->load_of(*code.body).code, code.address);
}

std::optional<Rules> find_rules(const CodeAddress& code, bool interrupted, const Machine& machine) {
  if (code.is_gap) return frame_record_rules(machine);
  if (code.image != nullptr) return find_native_rules(code, interrupted, machine);
  return code.body != nullptr ? find_generated_rules(code, interrupted, machine) : std::nullopt;
}

}  // namespace jitagent::unwind
