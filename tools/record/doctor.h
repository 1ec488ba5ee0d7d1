// Tries out everything that a recording needs.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace jitagent::record {

enum class Health : uint8_t {
  kGood,
  kLimited,  // profiles can be made, but something will be missing
  kFault,
};

struct Finding {
  std::string topic;
  Health health;
  std::string text;
  std::string cure;  // lines; may be empty
};

// With a pid, also says whether that process can be recorded, without touching it.
std::vector<Finding> examine(const std::string& perf, std::optional<pid_t> pid);

}  // namespace jitagent::record
