// One thread, and the wait that it was last seen in.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "tools/base/file_descriptor.h"
#include "tools/sampler/stack_ends.h"

namespace jitagent::sampler {

class WatchedThread {
 public:
  // /proc gives only the stack pointer and the program counter. Numbered as in asm/perf_regs.h.
#if defined(__aarch64__)
  static constexpr uint64_t kRegisters = uint64_t{3} << 31;
#else
  static constexpr uint64_t kRegisters = uint64_t{3} << 7;
#endif

  struct Look {
    uint64_t now_ns;
    uint64_t interval_ns;  // since the last look; all of it counts for what this one sees
    uint64_t period_ns;    // what is written is a multiple of this
    uint64_t longest_ns;   // a wait that has lasted so long is written, though it goes on
    StackEnds& stack_ends;
    std::string& records;
  };

  WatchedThread(pid_t pid, pid_t tid);

  // Returns false once the thread has ended.
  bool look(const Look& look);

 private:
  // It changes whenever the thread runs.
  struct SchedulerCounts {
    uint64_t running_ns = 0;
    uint64_t queued_ns = 0;  // ready to run, but without a CPU
    uint64_t turns = 0;

    bool operator==(const SchedulerCounts&) const = default;
  };
  struct Wait {
    uint64_t sp = 0;
    uint64_t pc = 0;
    std::string stack;
  };

  std::optional<SchedulerCounts> read_counts() const;
  std::optional<Wait> read_wait(StackEnds& stack_ends) const;
  void write(const Wait& wait, int64_t& time_ns, const Look& look) const;

  void write_sample(const Wait& wait, size_t stack_offset, uint64_t period_ns,
                    std::string& records) const;

  pid_t pid_;
  pid_t tid_;
  FileDescriptor counts_file_;
  std::optional<SchedulerCounts> counts_;
  std::optional<Wait> wait_;
  uint64_t seen_ns_ = 0;
  // Not yet written. Rounding to whole periods leaves a little over or under for the next time.
  int64_t waited_ns_ = 0;
  int64_t queued_ns_ = 0;
};

}  // namespace jitagent::sampler
