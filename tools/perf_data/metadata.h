// All that a recording says about itself, in its header or, in pipe mode, among its records.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/base/byte_reader.h"
#include "tools/perf_data/event.h"

namespace jitagent::perf_data {

inline constexpr size_t kMaxEvents = 65536;

// The functions that read throw an Error for bad input.
struct Metadata : events::Description {
  void add_event(EventAttr event, ByteReader ids);
  void read_feature(uint64_t feature, ByteReader section);
  void read_build_id(uint16_t misc, ByteReader body);
  void read_event_update(ByteReader body);
  void read_time_conv(ByteReader body);
  // Fills in the description's events and clock, once all attributes have been read.
  void describe_events();

  std::vector<EventAttr> attrs;
  std::unordered_map<uint64_t, uint32_t> event_by_id;
  bool is_directory = false;
  bool is_stat = false;  // from `perf stat record`
};

// The text before the first NUL of a padded field.
std::string_view padded_text(Bytes field);

}  // namespace jitagent::perf_data
