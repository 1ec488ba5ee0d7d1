// The library's one export, through which the runtime gets the agent's callbacks.
#pragma once

#include "agent/clr/corprof.h"

namespace jitagent::clr {

// The value of CORECLR_PROFILER.
inline constexpr Guid kProfilerId = make_guid(0x7B1D5C52, 0x3E0A, 0x4F6B, 0x9C47, 0xA1D2E8F03B69);

extern "C" [[gnu::visibility("default")]] HResult DllGetClassObject(const Guid* class_id,
                                                                    const Guid* iid, void** out);

}  // namespace jitagent::clr
