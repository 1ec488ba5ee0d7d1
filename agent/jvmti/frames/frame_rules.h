// Recognises the stack frames of HotSpot's generated code, from the code's bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "libopagent.h"

namespace jitagent::jvmti::frames {

#if defined(__x86_64__)
inline constexpr bool kSupported = true;
#else
inline constexpr bool kSupported = false;
#endif

using Rules = std::vector<op_unwind_rule>;

// The rules for all of `code`, or none if its shape is not known. Only a stub's name matters.
Rules recognise_frames(op_code_kind kind, std::string_view name, std::span<const uint8_t> code);

}  // namespace jitagent::jvmti::frames
