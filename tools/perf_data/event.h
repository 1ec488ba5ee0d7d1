// What perf was asked to sample, which also fixes the layout of the event's records.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/base/byte_reader.h"
#include "tools/events/description.h"
#include "tools/perf_data/format.h"

namespace jitagent::perf_data {

struct EventAttr {
  bool has(SampleField field) const { return (sample_type & field) != 0; }
  events::EventKind kind() const;

  std::string name;
  uint32_t type = 0;
  uint64_t config = 0;
  uint64_t sample_period = 0;  // or the frequency
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t branch_sample_type = 0;
  uint64_t sample_regs_user = 0;
  uint16_t sample_max_stack = 0;  // 0: the kernel's setting
  bool freq = false;
  bool inherit = false;
  bool sample_id_all = false;
  bool is_waiting = false;         // see events::kWaitingEventName
  std::optional<int32_t> clockid;  // none: perf's own clock
};

// Consumes a perf_event_attr of any size, and names the event as well as that allows.
EventAttr read_event_attr(ByteReader& reader);

}  // namespace jitagent::perf_data
