// Recognises the stack frames of HotSpot's generated code, from the code's bytes.
#pragma once

#include <string_view>

#include "agent/jvmti/frames/frame_state.h"
#include "libopagent/cfi/architecture.h"

namespace jitagent::jvmti::frames {

using opagent::Architecture;

inline constexpr bool kSupported = opagent::kHostArchitecture.has_value();

// The rules for all of `code`, or none if its shape is not known. Only a stub's name matters.
RuleList recognise_frames(Architecture architecture, op_code_kind kind, std::string_view name,
                          CodeBytes code);

}  // namespace jitagent::jvmti::frames
