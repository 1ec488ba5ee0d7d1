#pragma once

#include "tools/attribute/frame_namer.h"

namespace jitagent::attribute {

// Appends the loads and unloads in the process's own dumps, as far as the profile's time reaches.
void append_code_events(const process::Process& process, profile::ProcessId id,
                        const jit_code::ProcessDumps& found, FrameNamer& namer,
                        profile::Profile& profile);

}  // namespace jitagent::attribute
