// This process as the writers see it: one lock that fork respects, and who is calling.
#pragma once

#include <cstdint>

namespace jitagent::opagent {

// A process, told apart from its ancestors even when pid namespaces give them one pid.
struct ProcessIdentity {
  uint32_t pid;
  uint32_t generation;
  uint64_t forked_at_ns;
  // What earlier generations kept in memory was caught in mid-change by a fork.
  uint32_t oldest_intact_generation;
};

// Held for the whole of every call. A thread cannot be cancelled while it holds the lock.
class ProcessLock {
 public:
  ProcessLock();
  ~ProcessLock();
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;

  const ProcessIdentity& identity() const;

 private:
  int cancel_state_ = 0;
};

uint32_t current_tid();

}  // namespace jitagent::opagent
