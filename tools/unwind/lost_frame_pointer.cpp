// For x86-64. Searching the stack for something that looks like a frame would find stale ones, so
// the frame's size comes from the function's own prologue.
#include "tools/unwind/lost_frame_pointer.h"

#include <algorithm>

namespace jitagent::unwind {
namespace {

// The function's instructions before the call.
std::string_view code_before(const CodeAddress& code) {
  if (code.body != nullptr) {
    return as_text(code.dump->load_of(*code.body).code).substr(0, code.address);
  }
  const std::optional<symbols::Symbol> symbol = code.image->find_symbol(code.address);
  if (!symbol) return {};
  return as_text(code.image->code_of(*symbol)).substr(0, code.address - symbol->address);
}

// What `sub rsp, N` reserves soon after `mov rbp, rsp`.
std::optional<uint64_t> room_for_locals(std::string_view code) {
  constexpr size_t kPrologueLength = 80;  // compilers mix other work into it
  const size_t link = std::min(code.find("\x48\x89\xe5"), code.find("\x48\x8b\xec"));
  if (link == std::string_view::npos) return std::nullopt;
  code = code.substr(link, kPrologueLength);
  const size_t small = code.find("\x48\x83\xec");
  const size_t sub = std::min(small, code.find("\x48\x81\xec"));
  if (sub == std::string_view::npos) return 0;
  ByteReader operand(as_bytes(code.substr(sub + 3)));
  if (operand.remaining() < (sub == small ? 1 : 4)) return std::nullopt;
  return sub == small ? operand.u8() : operand.u32();
}

}  // namespace

std::optional<uint64_t> derive_frame_pointer(const CodeAddress& code, const Rules& rules,
                                             uint64_t sp, const StackCopy& stack,
                                             AddressSpace& space) {
  constexpr uint64_t kAlignment = 16;
  constexpr uint64_t kMostArgumentBytes = 32;
  const std::optional<uint64_t> locals =
      code.is_in_interpreter() ? std::nullopt : room_for_locals(code_before(code));
  if (!locals) return std::nullopt;
  const uint64_t pushed = std::ranges::count_if(rules.registers, [](const RegisterRule& rule) {
    return rule.number != x86_64::kRbp && !rule.value.empty();
  });
  const uint64_t size = (*locals + 8 * pushed + kAlignment - 1) / kAlignment * kAlignment;
  for (uint64_t arguments = 0; arguments <= kMostArgumentBytes; arguments += kAlignment) {
    const uint64_t candidate = sp + size + arguments;
    const std::optional<uint64_t> return_address = stack.word_at(candidate + 8);
    const CodeAddress* caller = return_address ? space.find(*return_address - 1, false) : nullptr;
    if (caller != nullptr && (caller->body != nullptr || caller->image != nullptr))
      return candidate;
  }
  return std::nullopt;
}

}  // namespace jitagent::unwind
