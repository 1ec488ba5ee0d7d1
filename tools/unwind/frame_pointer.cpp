// Rules for x86-64 code without a table, read off its prologue.
#include <dwarf.h>

#include <string_view>

#include "tools/unwind/rules.h"

namespace jitagent::unwind {
namespace {

using namespace std::string_view_literals;
using x86_64::kRbp;
using x86_64::kRsp;

// Entry checks and stack probes come before a prologue, and a safepoint poll before a return.
constexpr size_t kPrologueWindow = 160;
constexpr size_t kLongestPoll = 13;

constexpr char kPushRbp = '\x55';
constexpr char kPopRbp = '\x5d';
constexpr std::string_view kReturns = "\xc3\xc2";
// mov rax, [rbp]; push rax: .NET's OSR code takes over a frame that is already linked.
constexpr std::string_view kCopyFrameLink = "\x48\x8b\x45\x00\x50"sv;

Expression slot(int64_t cfa_offset) {
  return {{DW_OP_call_frame_cfa},
          {DW_OP_plus_uconst, static_cast<uint64_t>(cfa_offset)},
          {DW_OP_deref}};
}

// The caller's rbp lies at `base` + `depth`. Where other registers were saved, nobody knows.
Rules framed(uint8_t base, uint64_t depth = 0) {
  Rules rules = {{{DW_OP_bregx, base, depth + 16}}, slot(-8), {{kRbp, slot(-16)}}};
  for (const uint8_t number : {3, 12, 13, 14, 15}) rules.registers.push_back({number, {}});
  return rules;
}

// Follows the instructions behind a `push rbp`, and gives the rules at `offset` if they make rbp
// point to it. .NET saves registers and makes room first, and then uses `lea rbp, [rsp+N]`.
std::optional<Rules> follow_prologue(Bytes code, size_t push_offset, uint64_t offset) {
  ByteReader reader(code);
  reader.skip(push_offset + 1);
  const auto take = [&reader](std::string_view opcode, size_t operand_size = 0) {
    const bool found = as_text(reader.rest()).starts_with(opcode) &&
                       reader.remaining() >= opcode.size() + operand_size;
    if (found) reader.skip(opcode.size());
    return found;
  };
  uint64_t depth = 0;
  uint64_t depth_at_offset = 0;
  const auto grow = [&](uint64_t size) {
    depth += size;
    if (reader.file_offset() <= offset) depth_at_offset = depth;
  };

  for (const auto push : {"\x41\x57", "\x41\x56", "\x41\x55", "\x41\x54", "\x53", "\x50"}) {
    if (take(push)) grow(sizeof(uint64_t));
  }
  if (take("\x48\x83\xec", 1)) grow(reader.u8());
  if (take("\x48\x81\xec", 4)) grow(reader.u32());
  take("\xc5\xf8\x77");  // vzeroupper
  const bool links = (depth == 0 && (take("\x48\x89\xe5") || take("\x48\x8b\xec"))) ||
                     (take("\x48\x8d\x6c\x24", 1) && reader.u8() == depth) ||
                     (take("\x48\x8d\xac\x24", 4) && reader.u32() == depth);
  if (!links) return std::nullopt;
  if (offset <= push_offset) return frameless_rules();
  return offset < reader.file_offset() ? framed(kRsp, depth_at_offset) : framed(kRbp);
}

std::optional<Rules> follow_first_prologue(Bytes code, uint64_t window_size, uint64_t offset) {
  const std::string_view window = as_text(code).substr(0, window_size);
  for (size_t push = window.find(kPushRbp); push != std::string_view::npos;
       push = window.find(kPushRbp, push + 1)) {
    if (auto rules = follow_prologue(code, push, offset)) return rules;
  }
  return std::nullopt;
}

// Bytes that only look like `pop rbp` cost a stack; missing a real one would skip a caller.
bool may_have_popped_rbp(std::string_view code, uint64_t offset) {
  const size_t pop = offset == 0 ? std::string_view::npos : code.rfind(kPopRbp, offset - 1);
  if (pop == std::string_view::npos) return false;
  return pop + 1 == offset || code.find_first_of(kReturns, offset) - pop <= kLongestPoll + 1;
}

}  // namespace

Rules frameless_rules() {
  return {{{DW_OP_bregx, kRsp, 8}}, slot(-8), {}};
}

bool has_frame_pointer_prologue(Bytes code) {
  return follow_first_prologue(code, code.size(), 0).has_value();
}

std::optional<Rules> frame_pointer_rules(const UntabledCode& function) {
  const std::string_view code = as_text(function.code);
  const uint64_t offset = function.offset;
  if (function.interrupted && offset < code.size()) {
    if (kReturns.find(code[offset]) != std::string_view::npos) return frameless_rules();
    if (may_have_popped_rbp(code, offset)) return std::nullopt;
  }

  // A call that seems to come before the prologue shows that it is some other entry's.
  const uint64_t window_size =
      function.interrupted ? kPrologueWindow : std::min<uint64_t>(kPrologueWindow, offset);
  if (auto rules = follow_first_prologue(function.code, window_size, offset)) return rules;
  if (code.starts_with(kCopyFrameLink)) return framed(kRbp);
  if (!function.vouched_for) return std::nullopt;
  // V8's builtins build a frame late or never, and its baseline code has another routine do it.
  Rules rules = framed(kRbp);
  rules.may_be_frameless =
      function.interrupted && !has_frame_pointer_prologue(as_bytes(code.substr(0, offset)));
  return rules;
}

}  // namespace jitagent::unwind
