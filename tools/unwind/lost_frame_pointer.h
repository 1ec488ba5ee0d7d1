// A blocked thread's registers are unknown but for two. If no callee has saved the frame pointer,
// it has to be worked out for the first function whose rules count from it.
#pragma once

#include "tools/unwind/unwinder.h"

namespace jitagent::unwind {

// `sp` is the function's stack pointer at its call. Nothing unless the result can be confirmed.
std::optional<uint64_t> derive_frame_pointer(const CodeAddress& code, const Rules& rules,
                                             uint64_t sp, const StackCopy& stack,
                                             AddressSpace& space);

}  // namespace jitagent::unwind
