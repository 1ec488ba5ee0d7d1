#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/base/text.h"

namespace jitagent::record {

enum class Stacks : uint8_t {
  kFramePointers,  // the kernel follows them
  kUnwind,         // the kernel copies the stack, and tables unwind it later
};

// What the user asked of a recording. Where a field is empty, we choose.
struct Settings {
  std::string perf;
  std::string event;
  std::optional<uint32_t> frequency;  // UINT32_MAX: as high as the kernel allows
  std::optional<Stacks> stacks;
  std::optional<double> seconds;
  std::optional<double> every;  // seconds between the pieces of a recording that stays on
  Strings perf_arguments;
  std::string agent_options;
  bool wall = false;  // also sample threads that wait
  bool late_attach = false;
  bool keep = false;
  bool quiet = false;
  bool verbose = false;
};

}  // namespace jitagent::record
