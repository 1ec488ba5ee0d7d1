// A blocked thread's link register is unknown. From glibc 2.41 on, nearly every wait on aarch64 is
// in a function without a frame, which has its return address nowhere else.
#pragma once

#include "tools/unwind/unwinder.h"

namespace jitagent::unwind {

// For a function without a frame that stands at `pc`, with the stack pointer at the start of the
// copy. Nothing unless the code confirms the result.
std::optional<uint64_t> derive_link_register(uint64_t pc, const StackCopy& stack,
                                             const Machine& machine, AddressSpace& space);

}  // namespace jitagent::unwind
