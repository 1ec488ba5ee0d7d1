// What a dump is opened with: the caller's options, then the environment, then defaults.
#pragma once

#include <climits>

#include "libopagent.h"
#include "libopagent/dump_clock.h"

namespace jitagent::opagent {

struct Settings {
  op_format format;
  uint64_t max_size;
  DumpClock::Kind clock;
  bool for_perf;
  char directory[PATH_MAX];  // empty: the format's usual place; may hold %p
};

// Returns 0 or an errno.
int resolve_settings(const op_agent_options& options, Settings& settings);

}  // namespace jitagent::opagent
