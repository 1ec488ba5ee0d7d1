#include "tools/unwind/frame_pointers.h"

#include "tools/unwind/prologue.h"

namespace jitagent::unwind {
namespace {

// aarch64's tables show that the frame pointer was saved, but not that it was set, and they leave
// out the PLT.
FramePointer by_native_prologue(const CodeAddress& code, bool interrupted) {
  const std::optional<symbols::Symbol> symbol = code.image->find_symbol(code.address);
  if (!symbol) return FramePointer::kUnknown;
  const FramePointer found = aarch64::kPrologueReader.frame_pointer_by_prologue(
      {code.image->code_of(*symbol), code.address - symbol->address, interrupted});
  return found == FramePointer::kNotKept ? FramePointer::kUnknown : found;
}

}  // namespace

FramePointer FramePointers::at(const CodeAddress& code, bool interrupted) {
  if (machine_ == nullptr) return FramePointer::kUnknown;
  if (code.image != nullptr) {
    const FramePointer by_table = in_native(code);
    const bool is_open = by_table == FramePointer::kUnknown && machine_->elf_mach == EM_AARCH64;
    return is_open ? by_native_prologue(code, interrupted) : by_table;
  }
  if (code.is_gap) return FramePointer::kSet;
  if (code.body == nullptr) return FramePointer::kUnknown;
  return code.is_in_interpreter() ? in_interpreter(code, interrupted)
                                  : in_generated(code, interrupted);
}

FramePointer FramePointers::in_native(const CodeAddress& code) {
  constexpr uint64_t kBlockSize = 512;
  std::vector<KnownSpan>& spans = spans_[code.address / kBlockSize];
  for (const KnownSpan& span : spans) {
    if (span.image == code.image && span.begin <= code.address && code.address < span.end) {
      return span.state;
    }
  }
  const symbols::ElfFile* file = code.image->elf();
  if (file == nullptr) return FramePointer::kUnknown;
  spans.push_back({native_frame_pointer(file->module(), code.address, *machine_), code.image});
  return spans.back().state;
}

FramePointer FramePointers::in_interpreter(const CodeAddress& code, bool interrupted) const {
  const std::optional<Rules> rules =
      interrupted ? find_rules(code, interrupted, *machine_) : std::nullopt;
  if (!rules) {
    if (is_frameless_interpreter_code(code, *machine_)) return FramePointer::kNotSet;
    return interrupted ? FramePointer::kUnknown : FramePointer::kSet;
  }
  return counts_from_frame_pointer(*rules, *machine_) ? FramePointer::kSet : FramePointer::kNotSet;
}

FramePointer FramePointers::in_generated(const CodeAddress& code, bool interrupted) {
  auto [entry, is_new] = bodies_.try_emplace(code.body);
  KnownBody& body = entry.value();
  if (is_new) body.code = code.dump->load_of(*code.body).code;
  if (body.code.empty()) return FramePointer::kUnknown;
  const PrologueReader& prologues = prologue_reader_for(*machine_);
  if (code.address >= body.set_from &&
      !(interrupted && prologues.may_be_leaving(body.code, code.address))) {
    return FramePointer::kSet;
  }

  const FramePointer found =
      prologues.frame_pointer_by_prologue({body.code, code.address, interrupted});
  if (found == FramePointer::kSet) body.set_from = std::min(body.set_from, code.address);
  if (found != FramePointer::kNotKept) return found;
  if (code.without_prologue != runtimes::WithoutPrologue::kNoFramePointer) {
    return FramePointer::kUnknown;
  }
  // No setting gives a stub a frame.
  return code.kind == jitdump::CodeKind::kStub ? FramePointer::kNotSet : FramePointer::kNotKept;
}

}  // namespace jitagent::unwind
