// Every load and unload passes through here on its way to the dump. It knows which code is in the
// dump already, so that replays add no duplicates and hide nothing. Thread-safe; it calls no JVMTI.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "agent/common/recorder.h"
#include "agent/jvmti/frames/table_maker.h"
#include "agent/jvmti/reported_bodies.h"

namespace jitagent::jvmti {

enum class Arrival {
  kLive,
  kReplayed,             // by our own GenerateEvents
  kLiveOrAnothersReplay  // old JDKs send each agent's replay to all (JDK-8222072)
};

class CodeReporter {
 public:
  explicit CodeReporter(agent::Recorder& recorder) : recorder_(recorder) {}

  bool start(const agent::Options& options);
  void stop();

  // For replays. A live event may bring a redefined method, with the same id, address and size.
  bool has_method(const void* method, uint64_t vma, uint64_t size);
  void report_method(const void* method, op_function function, Arrival arrival);
  void report_unload(const void* method, uint64_t vma, uint64_t end_time_ns = 0);
  void report_stub(const std::string& name, const void* code, uint64_t size, Arrival arrival);

 private:
  const Body* find_same(uint64_t vma, const Body& body);
  void write(op_function function, Body body, Arrival arrival);
  void write_gaps(op_function container, uint64_t identity, Arrival arrival);

  agent::Recorder& recorder_;
  std::mutex mutex_;
  ReportedBodies live_;
  std::optional<frames::TableMaker> tables_;
  bool verbose_ = false;
};

}  // namespace jitagent::jvmti
