// ReadyToRun code that the runtime has announced, but whose address it does not tell yet.
//
//   application thread:  announces ── publishes the address ── runs the code ── next callback
//
// Most is reported in that next callback. There may never be one, so a thread of ours, asleep
// while the queue is empty, reports the rest.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "agent/clr/corprof.h"
#include "agent/clr/names.h"
#include "agent/common/recorder.h"

namespace jitagent::clr {

// Its id outlives the callback, so this must be a function that is never unloaded.
struct PrecompiledFunction {
  FunctionId id;
  uint64_t found_ns;
  FunctionDescription description;
};

// Thread-safe.
class PrecompiledQueue {
 public:
  // `try_report` says whether the address was there. It is called with no lock held.
  PrecompiledQueue(agent::Recorder& recorder,
                   std::function<bool(const PrecompiledFunction&)> try_report)
      : recorder_(recorder), try_report_(std::move(try_report)) {}
  PrecompiledQueue(const PrecompiledQueue&) = delete;
  PrecompiledQueue& operator=(const PrecompiledQueue&) = delete;
  ~PrecompiledQueue() { stop_thread(); }

  void push(PrecompiledFunction function);

  // Reports what the calling thread pushed last.
  void flush_own();

  // Ends the thread and reports all that can be.
  void finish();

 private:
  struct Entry {
    PrecompiledFunction function;
    std::thread::id pusher;  // nobody, once that thread has tried
    int ticks_left;
  };

  void start_thread();
  void stop_thread();
  void run();
  void retry_all();

  agent::Recorder& recorder_;
  const std::function<bool(const PrecompiledFunction&)> try_report_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry> entries_;
  std::optional<pthread_t> thread_;
  bool ticking_ = false;
  bool stopping_ = false;
};

}  // namespace jitagent::clr
