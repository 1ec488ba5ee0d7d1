// Puts a dump's records together into functions.
#pragma once

#include "tools/dump/dump.h"

namespace jitagent::dump {

// Reads all that is left in `records`, which reads from `file`.
Contents assemble(const InputFile& file, RecordReader records);

}  // namespace jitagent::dump
