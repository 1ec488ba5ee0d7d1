// Spreads work over the CPUs that this process may use.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace jitagent {

inline size_t worker_count() {
  // More threads than this only wait for memory, and take CPUs from the profiled program.
  constexpr int kMostWorkers = 8;
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return kMostWorkers;
  return std::min(CPU_COUNT(&cpus), kMostWorkers);
}

// Runs on another thread or, with one CPU, when the result is asked for.
template <typename Work>
auto in_background(Work work) {
  return std::async(worker_count() > 1 ? std::launch::async : std::launch::deferred,
                    std::move(work));
}

// Calls work(0) to work(count - 1), several at a time. Passes on an exception once all have ended.
template <typename Work>
void parallel_for(size_t count, const Work& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::future<void>> others;
  for (size_t threads = std::min(count, worker_count()); threads > 1; --threads) {
    others.push_back(std::async(take_turns));
  }
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace jitagent
