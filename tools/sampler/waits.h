// Samples threads while they are off the CPU, by looking at them through /proc at intervals. No
// thread is stopped or signalled, and the cost does not depend on how often they switch.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "tools/sampler/sampler.h"
#include "tools/sampler/watched_thread.h"

namespace jitagent::sampler {

// For Plan::added_events. A sample of it stands for the time of its period, up to its own time.
NamedEvent waiting_event(uint32_t frequency_hz);

// Throws an Error that says what to grant, unless we may read this process's stacks.
void require_readable_stacks(pid_t pid);

class WaitSampler {
 public:
  // waiting_event(frequency_hz) must be the first of the sampler's added events.
  WaitSampler(Sampler& sampler, uint32_t frequency_hz);
  WaitSampler(const WaitSampler&) = delete;
  WaitSampler& operator=(const WaitSampler&) = delete;
  ~WaitSampler();

  // A wait is written when it ends, and now and then while it lasts. This writes all up to now.
  void flush();

 private:
  void run();
  void look_at_all(bool write_all);

  Sampler& sampler_;
  const uint64_t period_ns_;

  std::mutex mutex_;  // for all below
  std::condition_variable woken_;
  bool stopping_ = false;
  std::map<std::pair<pid_t, pid_t>, WatchedThread> threads_;
  StackEnds stack_ends_;
  uint64_t last_look_ns_ = monotonic_ns();

  std::thread thread_;
};

}  // namespace jitagent::sampler
