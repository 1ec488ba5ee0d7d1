// The architectures that have unwinding tables. Everything that depends on that asks here.
#pragma once

#include <cstdint>
#include <optional>

namespace jitagent::opagent {

enum class Architecture : uint8_t { kX86_64, kAarch64 };

// The one that this build is for, if it is among them.
#if defined(__x86_64__) && !defined(__ILP32__)
inline constexpr std::optional kHostArchitecture = Architecture::kX86_64;
#elif defined(__AARCH64EL__) && !defined(__ILP32__)
inline constexpr std::optional kHostArchitecture = Architecture::kAarch64;
#else
inline constexpr std::optional<Architecture> kHostArchitecture;
#endif

}  // namespace jitagent::opagent
