#include "tools/unwind/code_address.h"

#include <elf.h>

namespace jitagent::unwind {
namespace {

using runtimes::WithoutPrologue;

std::optional<UntabledCode> native_function(const CodeAddress& code, bool interrupted,
                                            const Machine& machine) {
  const std::optional<symbols::Symbol> symbol = code.image->find_symbol(code.address);
  if (!symbol || machine.elf_mach != EM_X86_64) return std::nullopt;
  return UntabledCode{code.image->code_of(*symbol), code.address - symbol->address, interrupted};
}

std::optional<Rules> find_native_rules(const CodeAddress& code, bool interrupted,
                                       const Machine& machine) {
  const symbols::ElfFile* file = code.image->elf();
  if (file == nullptr) return std::nullopt;
  if (auto rules = native_rules(file->module(), code.address, machine)) return rules;
  const std::optional<UntabledCode> function = native_function(code, interrupted, machine);
  return function ? frame_pointer_rules(*function) : std::nullopt;
}

FramePointer find_native_frame_pointer(const CodeAddress& code, bool interrupted,
                                       const Machine& machine) {
  const symbols::ElfFile* file = code.image->elf();
  if (file == nullptr) return FramePointer::kUnknown;
  // Most functions start with the plain prologue, which is far quicker to read than a table.
  const std::optional<UntabledCode> function = native_function(code, interrupted, machine);
  constexpr size_t kPlainPrologueSize = 8;  // with endbr64
  if (function && function->code.size() > kPlainPrologueSize &&
      has_frame_pointer_prologue(function->code.first(kPlainPrologueSize)) &&
      frame_pointer_by_prologue(*function) == FramePointer::kSet) {
    return FramePointer::kSet;
  }
  return native_frame_pointer(file->module(), code.address, machine);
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

// An interpreter is many routines in one body. It makes its calls from a frame, but may be
// interrupted while it builds one.
bool is_many_routines(const CodeAddress& code) {
  return code.kind == jitdump::CodeKind::kInterpreter &&
         code.without_prologue != WithoutPrologue::kHasFramePointer;
}

std::optional<Rules> find_generated_rules(const CodeAddress& code, bool interrupted,
                                          const Machine& machine) {
  const std::optional<jitdump::UnwindingInfo> table = code.dump->unwinding_of(*code.body);
  if (table && !table->eh_frame.empty()) return table_rules(code, *table);
  if (machine.elf_mach != EM_X86_64 || (is_many_routines(code) && interrupted)) return std::nullopt;
  const Bytes bytes = code.dump->load_of(*code.body).code;
  // An empty table asks for frame pointers to be followed.
  const bool vouched_for = table.has_value() ||
                           code.without_prologue == WithoutPrologue::kHasFramePointer ||
                           (is_many_routines(code) && has_frame_pointer_prologue(bytes));
  return frame_pointer_rules({bytes, code.address, interrupted, vouched_for});
}

FramePointer find_generated_frame_pointer(const CodeAddress& code, bool interrupted,
                                          const Machine& machine) {
  if (is_many_routines(code)) {
    if (!interrupted) return FramePointer::kSet;
    const std::optional<Rules> rules = find_generated_rules(code, interrupted, machine);
    if (!rules) return FramePointer::kUnknown;
    return counts_from_frame_pointer(*rules, machine) ? FramePointer::kSet : FramePointer::kNotSet;
  }
  const Bytes bytes = code.dump->load_of(*code.body).code;
  if (machine.elf_mach != EM_X86_64 || bytes.empty()) return FramePointer::kUnknown;
  const FramePointer found = frame_pointer_by_prologue({bytes, code.address, interrupted});
  if (found != FramePointer::kNotKept) return found;
  if (code.without_prologue != WithoutPrologue::kNoFramePointer) return FramePointer::kUnknown;
  // No setting gives a stub a frame.
  return code.kind == jitdump::CodeKind::kStub ? FramePointer::kNotSet : FramePointer::kNotKept;
}

}  // namespace

std::optional<Rules> find_rules(const CodeAddress& code, bool interrupted, const Machine& machine) {
  if (code.image != nullptr) return find_native_rules(code, interrupted, machine);
  return code.body != nullptr ? find_generated_rules(code, interrupted, machine) : std::nullopt;
}

FramePointer find_frame_pointer(const CodeAddress& code, bool interrupted, const Machine& machine) {
  if (code.image != nullptr) return find_native_frame_pointer(code, interrupted, machine);
  return code.body != nullptr ? find_generated_frame_pointer(code, interrupted, machine)
                              : FramePointer::kUnknown;
}

}  // namespace jitagent::unwind
