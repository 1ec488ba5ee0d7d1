// What the prologue of a function without a table says of its frame.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>

#include "tools/unwind/rules.h"

namespace jitagent::unwind {

struct UntabledCode {
  Bytes code;
  uint64_t offset = 0;
  bool interrupted = false;  // `offset` is an instruction's start, not a place inside a call
  bool vouched_for = false;  // it keeps a frame pointer even if no prologue shows that
};

// One for each architecture.
struct PrologueReader {
  // Whether any routine in the code sets up a frame pointer.
  bool (*has_frame_pointer_prologue)(Bytes code);
  FramePointer (*frame_pointer_by_prologue)(const UntabledCode& function);
  // Whether an instruction behind the first prologue may run outside the frame, as in an epilogue.
  bool (*may_be_leaving)(Bytes code, uint64_t offset);
  // Nothing unless the frame pointer is known to be the function's: a guess would invent callers.
  std::optional<Rules> (*frame_pointer_rules)(const UntabledCode& function);
};

namespace aarch64 {
extern const PrologueReader kPrologueReader;
}

namespace x86_64 {
extern const PrologueReader kPrologueReader;
}

inline const PrologueReader& prologue_reader_for(const Machine& machine) {
  return machine.elf_mach == EM_AARCH64 ? aarch64::kPrologueReader : x86_64::kPrologueReader;
}

}  // namespace jitagent::unwind
