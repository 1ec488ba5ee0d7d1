// What to sample, in perf's words and in the kernel's.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/base/file_descriptor.h"

namespace jitagent::sampler {

struct Event {
  std::string name;  // "cpu-clock:u"
  uint32_t type = PERF_TYPE_SOFTWARE;
  uint64_t config = PERF_COUNT_SW_CPU_CLOCK;
  bool in_user_code = true;
  bool in_kernel_code = true;
};

// Knows the generic hardware and software events, alone or with :u, :k or :uk.
std::optional<Event> parse_event(std::string_view text);

// Every sample starts with these, in this order: event id, ip, pid and tid, time, period, call
// chain. Every other record ends with pid and tid, time, event id.
inline constexpr uint64_t kSampleFields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                          PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                                          PERF_SAMPLE_CALLCHAIN;

// With `for_unwinding`, samples hold the registers and as much stack as a record has room for.
// Otherwise they hold the chain of frame pointers, and what shows a caller that the chain skips.
perf_event_attr make_attributes(const Event& event, uint32_t frequency_hz, bool for_unwinding);

// Empty, with errno set, when the kernel refuses. Thread 0 is the caller; CPU -1 is any.
FileDescriptor open_event(const perf_event_attr& attributes, pid_t tid, int cpu);

}  // namespace jitagent::sampler
