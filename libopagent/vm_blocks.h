// Encodes the payloads of the extension blocks that describe a VM rather than a body of code.
// The arguments have passed the checks of function_check.h.
#pragma once

#include <span>

#include "libopagent.h"
#include "libopagent/pod_vector.h"

namespace jitagent::opagent::vm_blocks {

void put_vm(ByteBuffer& out, const op_vm& vm, uint64_t complete_since);
void put_interpreter(ByteBuffer& out, const op_interpreter& interpreter);
// False when out of memory.
bool put_methods(ByteBuffer& out, std::span<const op_interpreted_method> methods);
void put_thread_name(ByteBuffer& out, uint32_t tid, const char* name);

}  // namespace jitagent::opagent::vm_blocks
