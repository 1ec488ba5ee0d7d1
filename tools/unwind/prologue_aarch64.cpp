// Rules for aarch64 code without a table, read off its prologue.
//
// A function saves x29 and lr as a pair, its frame record, and then points x29 at that pair. Unlike
// on x86-64 the record may lie anywhere in the frame, so only the prologue shows the caller's sp.
#include <dwarf.h>

#include <algorithm>

#include "tools/unwind/aarch64_instruction.h"
#include "tools/unwind/prologue.h"

namespace jitagent::unwind::aarch64 {
namespace {

constexpr int64_t kRecordSize = 16;

// In instructions. Entry checks and stack probes come before a prologue, and a safepoint poll
// between an epilogue and its return.
constexpr size_t kPrologueReach = 64;
constexpr size_t kEpilogueReach = 16;
constexpr size_t kLinkReach = 12;

// How far a function has come with its frame at some instruction.
struct Buildup {
  enum Step : uint8_t { kNotLinked, kLinked, kUnclear };

  Step step = kUnclear;
  int64_t depth = 0;  // below the caller's sp: of sp if not linked, else of the record
};

// The state at instruction `index`, if the code starts with a prologue that links its record.
// Until then x29 and lr still hold the caller's values.
std::optional<Buildup> follow_prologue(Bytes code, size_t index) {
  int64_t depth = 0;
  int64_t depth_at_index = 0;
  std::optional<int64_t> record_depth;
  int jumps = 0;
  for (size_t at = 0; at < kPrologueReach; ++at) {
    const Instruction next(code, at);
    if (next.sets_fp_from_sp()) {
      if (record_depth != depth - next.immediate()) break;
      return index <= at ? Buildup{Buildup::kNotLinked, depth_at_index}
                         : Buildup{Buildup::kLinked, *record_depth};
    }
    // An entry check has one jump. What comes behind a second is another routine.
    if (next.returns() || next.calls() || (next.jumps() && ++jumps > 1)) break;
    if (next.sets_sp() && next.growth() == 0) break;
    depth += next.growth();
    if (at < index) depth_at_index = depth;
    if (next.saves_record()) record_depth = depth - (next.growth() != 0 ? 0 : next.pair_offset());
  }
  return std::nullopt;
}

// Whether execution comes to `index` from the end of a frame: straight, or by short branches over
// other exits, as where a native wrapper checks for an exception.
bool follows_epilogue(Bytes code, size_t index) {
  size_t start = index;  // of the straight run that leads to `index`
  bool is_straight = true;
  for (size_t back = 1; back <= std::min(index, kEpilogueReach); ++back) {
    const size_t at = index - back;
    const Instruction earlier(code, at);
    if (is_straight && earlier.restores_record()) return true;
    if (earlier.calls()) break;
    if (earlier.leaves()) is_straight = false;
    if (at + earlier.branch_distance() == start) is_straight = true;
    if (is_straight) start = at;
  }
  return false;
}

// HotSpot's poll at a return branches to a tail that starts by taking the poll's address.
bool is_in_tail_of_epilogue(Bytes code, size_t index) {
  for (size_t back = 0; back <= std::min(index, kEpilogueReach); ++back) {
    const Instruction earlier(code, index - back);
    if (back > 0 && earlier.leaves()) break;
    const size_t distance = earlier.adr_distance();
    if (distance != 0 && distance <= index - back) {
      return follows_epilogue(code, index - back - distance);
    }
  }
  return false;
}

// As in the second entry that a method has for on-stack replacement.
bool precedes_link(Bytes code, size_t index) {
  bool saves = index > 0 && Instruction(code, index - 1).saves_record();
  for (size_t at = index; at < index + kLinkReach && !Instruction(code, at).leaves(); ++at) {
    saves |= Instruction(code, at).saves_record();
    if (saves && Instruction(code, at).sets_fp_from_sp()) return true;
  }
  return false;
}

bool may_be_leaving(Bytes code, uint64_t offset) {
  const size_t index = offset / kWord;
  return Instruction(code, index).returns() || follows_epilogue(code, index) ||
         is_in_tail_of_epilogue(code, index) || precedes_link(code, index);
}

// The linker writes no table for these four instructions. Only the first entry pushes anything.
bool is_in_plt_entry(Bytes code, size_t index) {
  constexpr size_t kLastOffset = 3;
  for (size_t start = index - std::min(index, kLastOffset); start <= index; ++start) {
    if (Instruction(code, start).starts_plt_entry() &&
        Instruction(code, start + kLastOffset).ends_plt_entry()) {
      return Instruction(code, start - 1).growth() == 0;
    }
  }
  return false;
}

// Nothing when the code has no prologue that sets x29.
std::optional<Buildup> buildup_of(const UntabledCode& function) {
  const Bytes code = function.code;
  const size_t index = function.offset / kWord;
  if (function.interrupted &&
      (Instruction(code, index).returns() || is_in_plt_entry(code, index))) {
    return Buildup{Buildup::kNotLinked};
  }
  const std::optional<Buildup> buildup = follow_prologue(code, index);
  if (!buildup || !function.interrupted || buildup->step != Buildup::kLinked) return buildup;
  return may_be_leaving(code, function.offset) ? Buildup{Buildup::kUnclear} : buildup;
}

Expression sum(uint8_t base, int64_t offset) {
  return {{DW_OP_bregx, base, static_cast<uint64_t>(offset)}};
}

// Where other registers were saved, nobody knows.
Rules linked(int64_t record_depth) {
  const auto word_above_fp = [](uint64_t offset) {
    return Expression{{DW_OP_bregx, kFp, offset}, {DW_OP_deref}};
  };
  Rules rules = {sum(kFp, record_depth), word_above_fp(8), {{kFp, word_above_fp(0)}}};
  for (uint8_t number = 19; number < kFp; ++number) rules.registers.push_back({number, {}});
  return rules;
}

bool has_frame_pointer_prologue(Bytes code) {
  for (size_t index = 0; index < code.size() / kWord; ++index) {
    if (Instruction(code, index).saves_record() && Instruction(code, index + 1).sets_fp_from_sp()) {
      return true;
    }
  }
  return false;
}

FramePointer frame_pointer_by_prologue(const UntabledCode& function) {
  const std::optional<Buildup> buildup = buildup_of(function);
  if (!buildup) return FramePointer::kNotKept;
  return buildup->step == Buildup::kLinked ? FramePointer::kSet : FramePointer::kNotSet;
}

std::optional<Rules> frame_pointer_rules(const UntabledCode& function) {
  const std::optional<Buildup> buildup = buildup_of(function);
  if (!buildup) {
    // Interrupted code may have no frame. Nor has an interpreter that passes an exception on.
    const bool has_frame = function.vouched_for && !function.interrupted &&
                           !follows_epilogue(function.code, function.offset / kWord);
    return has_frame ? std::optional(linked(kRecordSize)) : std::nullopt;
  }
  if (buildup->step == Buildup::kUnclear) return std::nullopt;
  if (buildup->step == Buildup::kLinked) return linked(buildup->depth);
  return Rules{sum(kSp, buildup->depth), sum(kLr, 0), {}};
}

}  // namespace

const PrologueReader kPrologueReader = {has_frame_pointer_prologue, frame_pointer_by_prologue,
                                        may_be_leaving, frame_pointer_rules};

}  // namespace jitagent::unwind::aarch64
