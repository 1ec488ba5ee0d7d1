// The CPU time that processes really used, which their samples can fall short of.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tools/base/proc.h"

namespace jitagent::record {

// Its children, their children and so on.
std::vector<pid_t> descendants_of(pid_t pid);
// True from the moment that it begins to exit, and once it has gone.
bool is_exiting(pid_t pid);

class CpuMeter {
 public:
  // Counts from now on, for these processes and for those that they start.
  explicit CpuMeter(const std::vector<pid_t>& pids);

  // Call it often: a process that has gone can no longer be asked.
  void update();
  // Writes the time since the last call to a file beside `recording`, where the loader looks.
  void write_beside(const std::string& recording);

 private:
  struct Ticks {
    int64_t user = 0;
    int64_t system = 0;
  };
  struct Metered {
    pid_t pid;
    ProcessStat stat;
    // Children from before the recording are not sampled, and their time cannot be told apart.
    bool counts_children;
    Ticks last{};
  };

  static Ticks ticks_of(const ProcessStat& stat, bool with_ended_children);
  Ticks total();

  std::vector<Metered> processes_;
  Ticks start_;
};

}  // namespace jitagent::record
