// Finds a process's /tmp/perf-PID.map, which names generated code but has no times.
#pragma once

#include <optional>
#include <string>

#include "tools/base/error.h"
#include "tools/events/description.h"
#include "tools/jit_code/file_places.h"
#include "tools/symbols/text_tables.h"

namespace jitagent::jit_code {

struct PerfMap {
  std::string path;
  symbols::PerfMapContents contents;
};

struct PerfMapSearch {
  std::optional<PerfMap> found;
  std::optional<Error> passed_over;  // why a file of the right name was not used, if none was
};

// `inner_pid` is the process's pid in its own namespace, as far as its dumps tell.
PerfMapSearch find_perf_map(const process::Process& process, int32_t inner_pid,
                            const FilePlaces& places, const events::Description& recording);

}  // namespace jitagent::jit_code
