// What a recording says about itself: its events, its clock and its machine.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/events/unit.h"

namespace jitagent::events {

// What was sampled.
struct EventKind {
  std::string name;
  Unit unit = Unit::kOccurrences;
  uint64_t frequency_hz = 0;  // 0: a fixed period
  uint16_t max_stack = 0;     // the most frames in a call chain; 0: the kernel's setting
  bool takes_samples = true;  // perf adds an event that only carries mappings
  bool has_lbr_stacks = false;
};

// "cpu_core/cycles/u" gives "cycles:u". Empty for a name without a PMU.
std::string name_without_pmu(std::string_view event_name);

// What a recording's times count.
enum class Clock : uint8_t { kNone, kMonotonic, kPerfDefault, kOther };

// One moment on the recording's clock and on the wall clock.
struct ClockReference {
  uint64_t to_unix_ns(uint64_t recording_ns) const { return unix_ns + (recording_ns - time_ns); }

  uint64_t unix_ns = 0;
  uint64_t time_ns = 0;
};

// From the CPU's counter to Clock::kPerfDefault.
struct CounterConversion {
  uint64_t to_ns(uint64_t counter) const;

  uint64_t time_shift = 0;
  uint64_t time_mult = 0;
  uint64_t time_zero = 0;
  uint64_t time_cycles = 0;
  uint64_t time_mask = UINT64_MAX;
};

// Any text may be empty: a recorder that was killed has not said.
struct Description {
  std::vector<EventKind> events;
  Clock clock = Clock::kNone;
  std::optional<ClockReference> wall_clock;
  std::optional<CounterConversion> counter;
  std::map<std::string, std::string, std::less<>> build_id_by_path;  // lower-case hex
  std::string host;
  std::string os_release;
  std::string architecture;
  std::string command_line;
  bool has_hardware_trace = false;
};

}  // namespace jitagent::events
