#pragma once

#include <memory>

#include "tools/runtimes/vm_frames.h"

namespace jitagent::runtimes {

// Null unless the dump describes HotSpot's interpreter.
std::unique_ptr<VmFrames> open_hotspot_frames(const jitdump::Dump& dump);

}  // namespace jitagent::runtimes
