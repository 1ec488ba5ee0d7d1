// Rules for x86-64 code without a table, read off its prologue.
#include <dwarf.h>

#include <string_view>

#include "tools/unwind/prologue.h"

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
constexpr char kLeave = '\xc9';
constexpr std::string_view kMovRbpRsp = "\x48\x8b\xec";
constexpr std::string_view kPollStarts = "\x48\x49\x4d\x85";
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

// How far a function has come with its frame at some instruction.
struct Buildup {
  enum Step : uint8_t { kNothingSaved, kSaved, kLinked, kUnclear };

  Step step = kUnclear;
  uint64_t depth = 0;  // for kSaved: how far above rsp the caller's rbp lies
};

// Consumes `opcode` if it comes next, with room for its operand behind it.
bool take(ByteReader& reader, std::string_view opcode, size_t operand_size = 0) {
  const bool found = as_text(reader.rest()).starts_with(opcode) &&
                     reader.remaining() >= opcode.size() + operand_size;
  if (found) reader.skip(opcode.size());
  return found;
}

// Follows the instructions behind a `push rbp`, and gives the state at `offset` if they make rbp
// point to it. .NET saves registers and makes room first, and then uses `lea rbp, [rsp+N]`.
std::optional<Buildup> follow_push(Bytes code, size_t push_offset, uint64_t offset) {
  ByteReader reader(code);
  reader.skip(push_offset + 1);
  uint64_t depth = 0;
  uint64_t depth_at_offset = 0;
  const auto grow = [&](uint64_t size) {
    depth += size;
    if (reader.file_offset() <= offset) depth_at_offset = depth;
  };

  for (const auto push : {"\x41\x57", "\x41\x56", "\x41\x55", "\x41\x54", "\x53", "\x50"}) {
    if (take(reader, push)) grow(sizeof(uint64_t));
  }
  if (take(reader, "\x48\x83\xec", 1)) grow(reader.u8());
  if (take(reader, "\x48\x81\xec", 4)) grow(reader.u32());
  take(reader, "\xc5\xf8\x77");  // vzeroupper
  const bool links = (depth == 0 && (take(reader, "\x48\x89\xe5") || take(reader, kMovRbpRsp))) ||
                     (take(reader, "\x48\x8d\x6c\x24", 1) && reader.u8() == depth) ||
                     (take(reader, "\x48\x8d\xac\x24", 4) && reader.u32() == depth);
  if (!links) return std::nullopt;
  if (offset <= push_offset) return Buildup{Buildup::kNothingSaved};
  return offset < reader.file_offset() ? Buildup{Buildup::kSaved, depth_at_offset}
                                       : Buildup{Buildup::kLinked};
}

// The other way to the same frame: sub rsp, N+8; mov [rsp+N], rbp; mov rbp, rsp; add rbp, N.
std::optional<Buildup> follow_store(Bytes code, size_t store_offset, uint64_t offset) {
  constexpr size_t kSubSize = 7;
  ByteReader reader(code);
  reader.skip(store_offset);
  uint64_t depth = 0;
  if (take(reader, "\x48\x89\x6c\x24", 1)) {
    depth = reader.u8();
  } else if (take(reader, "\x48\x89\xac\x24", 4)) {
    depth = reader.u32();
  } else if (!take(reader, "\x48\x89\x2c\x24")) {
    return std::nullopt;
  }
  const bool links = take(reader, kMovRbpRsp) &&
                     (depth == 0 || (take(reader, "\x48\x83\xc5", 1) && reader.u8() == depth) ||
                      (take(reader, "\x48\x81\xc5", 4) && reader.u32() == depth));
  if (!links) return std::nullopt;
  if (offset + kSubSize <= store_offset) return Buildup{Buildup::kNothingSaved};
  if (offset <= store_offset) return Buildup{Buildup::kUnclear};
  return offset < reader.file_offset() ? Buildup{Buildup::kSaved, depth}
                                       : Buildup{Buildup::kLinked};
}

std::optional<Buildup> follow_first_prologue(Bytes code, uint64_t window_size, uint64_t offset) {
  const std::string_view window = as_text(code).substr(0, window_size);
  for (size_t start = 0; start < window.size(); ++start) {
    std::optional<Buildup> buildup;
    if (window[start] == kPushRbp) buildup = follow_push(code, start, offset);
    if (window.substr(start).starts_with("\x48\x89")) buildup = follow_store(code, start, offset);
    if (buildup) return buildup;
  }
  return std::nullopt;
}

// Bytes that only look like `pop rbp` cost a stack; missing a real one would skip a caller.
bool may_have_popped_rbp(std::string_view code, uint64_t offset) {
  for (size_t pop = offset - std::min(offset, kLongestPoll + 1); pop < offset; ++pop) {
    if (code[pop] != kPopRbp) continue;
    if (pop + 1 == offset) return true;
    const std::string_view rest = code.substr(offset, pop + kLongestPoll + 2 - offset);
    if (kPollStarts.find(code[pop + 1]) != std::string_view::npos &&
        rest.find_first_of(kReturns) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

// HotSpot's native wrappers look at their thread, which is in r15, once the frame has gone:
//   leave; cmp or test [r15+N]; ...; ret; jmp to the handler of a pending exception
bool is_in_tail_of_wrapper(std::string_view code, uint64_t offset) {
  constexpr size_t kLongestTail = 56;
  const std::string_view before = code.substr(0, offset);
  for (size_t leave = before.find(kLeave, offset - std::min(offset, kLongestTail));
       leave != std::string_view::npos; leave = before.find(kLeave, leave + 1)) {
    const std::string_view tail = code.substr(leave + 1, kLongestTail);
    if (!tail.starts_with("\x49\x83\x7f") && !tail.starts_with("\x49\x81\x7f") &&
        !tail.starts_with("\x41\xf6\x47")) {
      continue;
    }
    const size_t ret = tail.find("\xc3\xe9");
    if (ret != std::string_view::npos && offset - (leave + 1) <= ret + 1) return true;
  }
  return false;
}

// Where HotSpot's poll at a return leads, without a frame: mov r10, pc; mov [r15+N], r10; jmp.
bool is_in_return_poll_stub(std::string_view code, uint64_t offset) {
  constexpr size_t kLoadSize = 10, kStoreSize = 7;
  const auto stores_and_jumps = [&](uint64_t store) {
    return store < code.size() && code.size() - store > kStoreSize &&
           code.substr(store).starts_with("\x4d\x89\x97") && code[store + kStoreSize] == '\xe9';
  };
  return stores_and_jumps(offset) ||
         (offset >= kStoreSize && stores_and_jumps(offset - kStoreSize)) ||
         (code.substr(offset).starts_with("\x49\xba") && stores_and_jumps(offset + kLoadSize));
}

bool may_have_left_frame(std::string_view code, uint64_t offset) {
  return may_have_popped_rbp(code, offset) || is_in_tail_of_wrapper(code, offset) ||
         is_in_return_poll_stub(code, offset);
}

// Nothing when the code has no prologue that sets rbp.
std::optional<Buildup> buildup_of(const UntabledCode& function) {
  const std::string_view code = as_text(function.code);
  const uint64_t offset = function.offset;
  if (function.interrupted && offset < code.size()) {
    if (kReturns.find(code[offset]) != std::string_view::npos) {
      return Buildup{Buildup::kNothingSaved};
    }
    if (may_have_left_frame(code, offset)) return Buildup{Buildup::kUnclear};
  }
  // A call that seems to come before the prologue shows that it is some other entry's.
  const uint64_t window_size =
      function.interrupted ? kPrologueWindow : std::min<uint64_t>(kPrologueWindow, offset);
  if (auto buildup = follow_first_prologue(function.code, window_size, offset)) return buildup;
  if (code.starts_with(kCopyFrameLink)) return Buildup{Buildup::kLinked};
  return std::nullopt;
}

bool has_frame_pointer_prologue(Bytes code) {
  return follow_first_prologue(code, code.size(), 0).has_value();
}

bool may_be_leaving(Bytes code, uint64_t offset) {
  return offset < code.size() && (kReturns.find(as_text(code)[offset]) != std::string_view::npos ||
                                  may_have_left_frame(as_text(code), offset));
}

FramePointer frame_pointer_by_prologue(const UntabledCode& function) {
  const std::optional<Buildup> buildup = buildup_of(function);
  if (!buildup) return FramePointer::kNotKept;
  return buildup->step == Buildup::kLinked ? FramePointer::kSet : FramePointer::kNotSet;
}

std::optional<Rules> frame_pointer_rules(const UntabledCode& function) {
  if (const std::optional<Buildup> buildup = buildup_of(function)) {
    if (buildup->step == Buildup::kUnclear) return std::nullopt;
    if (buildup->step == Buildup::kNothingSaved) return frameless_rules();
    return buildup->step == Buildup::kSaved ? framed(kRsp, buildup->depth) : framed(kRbp);
  }
  if (!function.vouched_for) return std::nullopt;
  // V8's builtins build a frame late or never, and its baseline code has another routine do it.
  Rules rules = framed(kRbp);
  rules.may_be_frameless =
      function.interrupted &&
      !has_frame_pointer_prologue(as_bytes(as_text(function.code).substr(0, function.offset)));
  return rules;
}

}  // namespace

Rules frameless_rules() {
  return {{{DW_OP_bregx, kRsp, 8}}, slot(-8), {}};
}

const PrologueReader x86_64::kPrologueReader = {
    has_frame_pointer_prologue, frame_pointer_by_prologue, may_be_leaving, frame_pointer_rules};

}  // namespace jitagent::unwind
