// The kernel copies a stack until it meets a page that it cannot read. Where other memory lies
// right above the stack, the copy runs on into that. This class knows where to cut it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tools/base/proc.h"

namespace jitagent::sampler {

class StackEnds {
 public:
  // How many bytes lie between `sp` and the end of its mapping; UINT64_MAX when that is not known.
  uint64_t bytes_above(pid_t pid, pid_t tid, uint64_t sp);

  // Its stack may be unmapped, and the addresses used otherwise.
  void forget_thread(pid_t tid) { stacks_.erase(tid); }
  // Until then, each process's mappings are read at most once.
  void end_round() { maps_.clear(); }

 private:
  struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  std::unordered_map<pid_t, Range> stacks_;
  std::unordered_map<pid_t, std::vector<MapsEntry>> maps_;
};

}  // namespace jitagent::sampler
