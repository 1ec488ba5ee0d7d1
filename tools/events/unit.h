#pragma once

#include <cstdint>

namespace jitagent::events {

// What a sample's period counts.
enum class Unit : uint8_t { kOccurrences, kCpuNanoseconds, kWallNanoseconds };

enum class ThreadState : uint8_t { kRunning, kWaiting };

}  // namespace jitagent::events
