// All that a recording says about itself, in its header or, in pipe mode, among its records.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/base/byte_reader.h"
#include "tools/perf_data/event.h"

namespace jitagent::perf_data {

inline constexpr size_t kMaxEvents = 65536;

// One moment on the recording's clock and on the wall clock.
struct ClockReference {
  uint64_t to_unix_ns(uint64_t recording_ns) const { return unix_ns + (recording_ns - time_ns); }

  uint64_t unix_ns = 0;
  uint64_t time_ns = 0;
};

// From the CPU's counter to perf's own clock.
struct CounterConversion {
  uint64_t to_ns(uint64_t counter) const;

  uint64_t time_shift = 0;
  uint64_t time_mult = 0;
  uint64_t time_zero = 0;
  uint64_t time_cycles = 0;
  uint64_t time_mask = UINT64_MAX;
};

// The functions that read throw an Error for bad input.
struct Metadata {
  void add_event(Event event, ByteReader ids);
  void read_feature(uint64_t feature, ByteReader section);
  void read_build_id(uint16_t misc, ByteReader body);
  void read_event_update(ByteReader body);
  void read_time_conv(ByteReader body);

  std::vector<Event> events;
  std::unordered_map<uint64_t, uint32_t> event_by_id;
  std::map<std::string, std::string, std::less<>> build_id_by_path;  // lower-case hex
  std::string host;
  std::string os_release;
  std::string architecture;
  std::string command_line;
  std::optional<ClockReference> clock;
  std::optional<CounterConversion> counter;
  bool is_directory = false;
  bool is_stat = false;       // from `perf stat record`
  bool has_auxtrace = false;  // a hardware trace
};

// The text before the first NUL of a padded field.
std::string_view padded_text(Bytes field);

}  // namespace jitagent::perf_data
