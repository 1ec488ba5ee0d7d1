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
};

}  // namespace jitagent::wire::extension
