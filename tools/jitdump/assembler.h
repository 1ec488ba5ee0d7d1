// Puts a dump's records together into bodies.
#pragma once

#include "tools/jitdump/dump.h"

namespace jitagent::jitdump {

// Reads all that is left in `records`, which reads from `file`.
Contents assemble(const InputFile& file, RecordReader records);

}  // namespace jitagent::jitdump
