// Encodes the trailers of wire/extension.h.
#pragma once

#include "libopagent.h"
#include "libopagent/pod_vector.h"
#include "libopagent/wire/extension.h"

namespace jitagent::opagent::extension_blocks {

// A trailer with one block that holds one number.
void put_trailer(ByteBuffer& out, wire::extension::Tag tag, uint64_t value);

// One more such block.
void put_number_block(ByteBuffer& out, wire::extension::Tag tag, uint64_t value);

// A trailer with one block, up to where its payload starts.
void put_trailer_head(ByteBuffer& out, wire::extension::Tag tag, size_t payload_size);

// A trailer with all that perf's records cannot say of the function; nothing if they say it all.
// `reported_at` is 0 unless the function is backdated. False when out of memory.
bool put_function_trailer(ByteBuffer& out, const op_function& function, uint64_t reported_at);

}  // namespace jitagent::opagent::extension_blocks
