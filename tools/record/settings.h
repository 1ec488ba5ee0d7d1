#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/record/environment.h"

namespace jitagent::record {

enum class Stacks : uint8_t {
  kFramePointers,  // the kernel follows them
  kUnwind,         // perf copies the stack, and tables unwind it later
};

// What the user asked of a recording. Where a field is empty, we choose.
struct Settings {
  std::string perf = "perf";
  std::string event;
  std::optional<uint32_t> frequency;
  std::optional<Stacks> stacks;
  std::optional<double> seconds;
  Strings perf_arguments;
  std::string agent_options;
  bool keep = false;
  bool quiet = false;
  bool verbose = false;
};

}  // namespace jitagent::record
