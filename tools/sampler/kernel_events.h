// One event, open on every thread of some processes and on whatever they start.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "tools/sampler/piece.h"
#include "tools/sampler/ring.h"

namespace jitagent::sampler {

class KernelEvents {
 public:
  // Sampling starts at once, or at each process's next exec if the event says so. Throws an Error.
  KernelEvents(const NamedEvent& event, const std::vector<pid_t>& pids);

  // Visits what the kernel has written since the last call, one CPU after the other.
  void read(const std::function<void(std::string_view record)>& visit);
  // One of these is readable when it is time to read().
  std::vector<int> descriptors() const;

  void disable();
  // All records that found no room, including those that the kernel has had no room to mention.
  // 0 before Linux 6.0.
  uint64_t lost_records() const;

 private:
  bool open_on_thread(pid_t tid);
  bool is_duplicate(int cpu, std::string_view record);

  NamedEvent event_;
  std::vector<std::unique_ptr<Ring>> rings_;
  std::vector<FileDescriptor> opened_;
  bool may_have_duplicates_ = false;
  std::map<std::pair<pid_t, int>, uint64_t> event_id_by_thread_and_cpu_;
};

}  // namespace jitagent::sampler
