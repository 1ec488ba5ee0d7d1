// Tells the dump how to read the template interpreter's frames.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent/common/recorder.h"
#include "agent/jvmti/hotspot/vm_structs.h"

namespace jitagent::jvmti::hotspot {

// Whether this is the stub to which a resumed virtual thread's oldest frame on the stack returns.
bool is_return_barrier(std::string_view stub_name);

// False on an architecture whose frames are unknown, or if the interpreter's parts are unreadable.
bool describe_interpreter(const VmStructs& structs, int jdk_version, uintptr_t return_barrier,
                          agent::Recorder& recorder);

}  // namespace jitagent::jvmti::hotspot
