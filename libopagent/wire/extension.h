// What jitagent adds to perf's format. It follows the last entry of a DebugInfo record, where perf
// and samply do not look. Every number is an unsigned LEB128, so byte order plays no part.
//
//   trailer := kMagic version block*        (to the end of the record)
//   block   := tag length payload
//
// Readers skip unknown tags and bytes left over in a payload, so both can be added within a
// version. Other bytes after the last entry are not a trailer and mean nothing.
#pragma once

#include <cstdint>
#include <string_view>

namespace jitagent::wire::extension {

// As a number this is no valid address, so a retired CodeLoad never looks like a trailer.
inline constexpr std::string_view kMagic = "JITAGENT";
inline constexpr uint64_t kVersion = 1;

enum Tag : uint8_t {
  // The code at the record's code_addr ended at the record's timestamp.
  //   code_index
  kUnload = 1,

  // The inline stacks of the next CodeLoad.
  //   count, then per string:  length, bytes
  //   count, then per method:  name's string, file's string + 1 (0: none)
  //   count, then per frame:   method, line (0: unknown), own index - caller's index (0: outermost)
  //   count, then per range:   gap after the previous range (or the code's start), length, frame
  kInlineStacks = 2,

  // When the next CodeLoad was reported, if its own timestamp is backdated.
  //   timestamp
  kReportedAt = 3,

  // What the next CodeLoad is, when it is not compiled code of the program.
  //   op_code_kind
  kCodeKind = 4,

  // The writer failed to record a change at the record's timestamp. From then on code may be
  // missing from the dump, and its addresses may still carry an earlier owner's name.
  //   errno
  kLoss = 5,

  // With kUnload: the code has moved, and a later CodeLoad gives its new address.
  //   that load's code_index
  kMovedTo = 6,

  // In the blocks below, a text is a length and that many bytes.

  // The compiler that made the next CodeLoad.
  //   op_tier_grade, name's text
  kTier = 7,

  // The writer. From `complete_since` on (0: the process's start) the dump has all live code.
  //   op_vm_kind, complete_since, name's text, version's text
  kVm = 8,

  // How to find the method and the position in an interpreter's frame.
  //   method's slot, position's slot: bytes below the frame pointer
  //   method's register, position's register
  //   return barrier's address, continuation entry's size
  //   count, then per range:   address, length, op_interpreter_role
  kInterpreter = 9,

  // Methods that may be interpreted from the record's timestamp on.
  //   count, then per file:    text
  //   count, then per method:  id, bytecode's address, bytecode's size, flags, name's text,
  //                            file + 1 (0: none), length of the rows that follow
  //     per row:               offset in the bytecode, line, file + 1 (0: the method's own)
  kMethods = 10,

  // A thread's name, as seen at the record's timestamp.
  //   tid, name's text
  kThreadName = 11,

  // The dump lacks what only perf reads: line entries that inline stacks repeat, and shadows.
  kNotForPerf = 12,
};

}  // namespace jitagent::wire::extension
