// How to get from one instruction to its caller, and the three places to learn that from.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tools/unwind/expression.h"

struct Dwfl_Module;

namespace jitagent::unwind {

struct RegisterRule {
  uint8_t number = 0;  // below kRegisterCount
  Expression value;    // the caller's; empty: it is lost
};

struct Rules {
  Expression cfa;                       // the caller's stack pointer
  Expression return_address;            // empty: the table says that there is none
  std::vector<RegisterRule> registers;  // any other is as the calling convention leaves it
  bool signal_frame = false;            // the caller was interrupted, and made no call
  bool may_be_frameless = false;        // it is, if a return address is on top of the stack
};

// As far as the rules show it. They may count from the stack pointer even where it is set.
bool counts_from_frame_pointer(const Rules& rules, const Machine& machine);

// Whether the frame pointer register leads to the caller of the function that runs.
enum class FramePointer : uint8_t {
  kNotAsked,
  kUnknown,
  kSet,
  kNotSet,   // not yet, or no longer: it still is that of a function further out
  kNotKept,  // the function never sets it
};

// What holds from `begin` up to `end`.
struct FramePointerSpan {
  uint64_t begin = 0;
  uint64_t end = 0;
  FramePointer state = FramePointer::kUnknown;
};

// From an ELF file's .eh_frame alone: Go's .debug_frame says nothing of the frame pointer it keeps.
FramePointerSpan native_frame_pointer(Dwfl_Module* module, uint64_t elf_addr,
                                      const Machine& machine);

// From an ELF file's .eh_frame, or else its .debug_frame.
std::optional<Rules> native_rules(Dwfl_Module* module, uint64_t elf_addr, const Machine& machine);

// From a dump's .eh_frame, which stands at `section_addr`. Throws an Error when it is damaged.
std::optional<Rules> eh_frame_rules(ByteReader eh_frame, uint64_t section_addr, uint64_t addr);

// As just after a call, on x86-64.
Rules frameless_rules();

}  // namespace jitagent::unwind
