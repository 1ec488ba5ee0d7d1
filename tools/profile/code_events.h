#pragma once

#include "tools/profile/frame_namer.h"

namespace jitagent::profile {

// Appends the loads and unloads in the process's own dumps, as far as the profile's time reaches.
void append_code_events(const attribute::Process& process, ProcessId id,
                        const attribute::ProcessDumps& found, FrameNamer& namer, Profile& profile);

}  // namespace jitagent::profile
