// Tries out everything that a recording needs.
#pragma once

#include <cstdint>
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

// Both names may be empty. With a process, also says whether that can be recorded, without touching
// it.
std::vector<Finding> examine(const std::string& perf, const std::string& process);

}  // namespace jitagent::record
