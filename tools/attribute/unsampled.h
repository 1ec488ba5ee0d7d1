// CPU time that the processes used, but that no sample saw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/profile/profile.h"

namespace jitagent::attribute {

// By the kernel's own accounts.
struct CpuTime {
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
};

// `jitagent record` leaves it in a file beside the recording.
inline std::string cpu_time_path(const std::string& recording_path) {
  return recording_path + ".cpu-time";
}
std::optional<CpuTime> read_cpu_time(const std::string& recording_path);

// Adds stand-in samples on a thread of their own, evenly over time, until the profile's samples add
// up to `used`. Warns when they are many. Does nothing once a filter has left samples out.
void add_unsampled_time(const CpuTime& used, profile::Profile& profile);

}  // namespace jitagent::attribute
