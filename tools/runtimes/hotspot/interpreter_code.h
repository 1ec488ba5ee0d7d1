#pragma once

#include <cstdint>

#include "tools/base/byte_reader.h"

namespace jitagent::runtimes {

// Whether rbp is still, or again, the caller's at this offset of the x86-64 template interpreter.
// It is read off the bytes around the offset, for dumps that have no unwinding table.
bool hotspot_interpreter_lacks_frame(Bytes code, uint64_t offset);

}  // namespace jitagent::runtimes
