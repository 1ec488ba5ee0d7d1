// Makes the table of a JIT_CODE_UNWINDING_INFO record.
#pragma once

#include <span>

#include "libopagent.h"
#include "libopagent/cfi/architecture.h"

namespace jitagent::opagent {

// As op_encode_unwind_table, but for any architecture, and it returns 0 or an errno.
int encode_unwind_table(Architecture architecture, uint64_t vma, uint64_t code_size,
                        std::span<const op_unwind_rule> rules, void* buffer, size_t buffer_size,
                        op_unwind_table& table);

}  // namespace jitagent::opagent
