// Rules for x86-64 code without a table, read off its prologue.
#include <dwarf.h>

#include <string_view>

#include "tools/unwind/rules.h"

namespace jitagent::unwind {
namespace {

using namespace std::string_view_literals;
using x86_64::kRbp;
using x86_64::kRsp;

// Entry checks and stack probes come before a prologue.
constexpr size_t kPrologueWindow = 160;
constexpr char kPushRbp = '\x55';
constexpr std::string_view kReturns = "\xc3\xc2";

struct Prologue {
  size_t push_offset = 0;  // of `push rbp`
  size_t end_offset = 0;   // rbp is the frame pointer from here on
  bool plain = true;       // nothing stands between the push and setting rbp
};

// The bytes that .NET puts between `push rbp` and `lea rbp, [rsp+N]`: pushes, a `sub rsp` and
// perhaps vzeroupper. Returns the length up to the end of a `lea` that leads back to the push.
std::optional<size_t> match_distant_lea(std::string_view code) {
  ByteReader reader(as_bytes(code));
  const auto take = [&reader](std::string_view opcode, size_t operand_size = 0) {
    const bool found = as_text(reader.rest()).starts_with(opcode) &&
                       reader.remaining() >= opcode.size() + operand_size;
    if (found) reader.skip(opcode.size());
    return found;
  };
  uint64_t depth = 0;
  for (const auto push :
       {"\x41\x57"sv, "\x41\x56"sv, "\x41\x55"sv, "\x41\x54"sv, "\x53"sv, "\x50"sv}) {
    if (take(push)) depth += sizeof(uint64_t);
  }
  if (take("\x48\x83\xec", 1)) depth += reader.u8();
  if (take("\x48\x81\xec", 4)) depth += reader.u32();
  take("\xc5\xf8\x77");
  const bool leads_back = (take("\x48\x8d\x6c\x24", 1) && reader.u8() == depth) ||
                          (take("\x48\x8d\xac\x24", 4) && reader.u32() == depth);
  return leads_back ? std::optional<size_t>(reader.file_offset()) : std::nullopt;
}

std::optional<Prologue> find_prologue(std::string_view code) {
  const std::string_view window = code.substr(0, kPrologueWindow);
  for (size_t push = window.find(kPushRbp); push != std::string_view::npos;
       push = window.find(kPushRbp, push + 1)) {
    const std::string_view rest = code.substr(push + 1);
    // `mov rbp, rsp` has two encodings.
    if (rest.starts_with("\x48\x89\xe5") || rest.starts_with("\x48\x8b\xec")) {
      return Prologue{push, push + 4};
    }
    if (const auto length = match_distant_lea(rest))
      return Prologue{push, push + 1 + *length, false};
  }
  return std::nullopt;
}

Expression slot(int64_t cfa_offset) {
  return {{DW_OP_call_frame_cfa},
          {DW_OP_plus_uconst, static_cast<uint64_t>(cfa_offset)},
          {DW_OP_deref}};
}

Rules frameless() {
  return {{{DW_OP_bregx, kRsp, 8}}, slot(-8), {}};
}

// The caller's rbp lies where `base` points. Where other registers were saved, nobody knows.
Rules framed(uint8_t base) {
  Rules rules = {{{DW_OP_bregx, base, 16}}, slot(-8), {{kRbp, slot(-16)}}};
  for (const uint8_t number : {3, 12, 13, 14, 15}) rules.registers.push_back({number, {}});
  return rules;
}

}  // namespace

std::optional<Rules> frame_pointer_rules(const UntabledCode& function) {
  const std::string_view code = as_text(function.code);
  const uint64_t offset = function.offset;
  if (function.interrupted && offset < code.size() &&
      kReturns.find(code[offset]) != std::string_view::npos) {
    return frameless();
  }

  const std::optional<Prologue> prologue = find_prologue(code);
  if (prologue && offset >= prologue->end_offset) return framed(kRbp);
  if (prologue && function.interrupted) {
    if (offset <= prologue->push_offset) return frameless();
    return prologue->plain ? std::optional(framed(kRsp)) : std::nullopt;
  }
  return function.vouched_for ? std::optional(framed(kRbp)) : std::nullopt;
}

}  // namespace jitagent::unwind
