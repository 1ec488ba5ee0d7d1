// Every load and unload passes through here on its way to the dump. It knows which code is in the
// dump already, so that replays add no duplicates and hide nothing. Thread-safe; it calls no JVMTI.
#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "agent/common/recorder.h"
#include "agent/jvmti/frames/table_maker.h"
#include "libopagent/address_map.h"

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
  struct Code {
    uint64_t end;
    uint64_t identity;  // a method's id, or the hash of a stub's name
    bool is_stub;
    uint64_t lines_hash = 0;
    uint64_t replayed_ns = 0;  // 0: it came with a live event
  };

  using Entry = opagent::AddressMap<Code>::Entry;

  const Code* find_same(uint64_t vma, const Code& code) const;
  void write(op_function function, Code code, Arrival arrival);
  void write_gaps(op_function container, uint64_t identity, Arrival arrival);
  template <typename Visit>
  void for_each_overlapping(uint64_t vma, uint64_t end, Visit visit);

  agent::Recorder& recorder_;
  std::mutex mutex_;
  opagent::AddressMap<Code> live_;
  std::optional<frames::TableMaker> tables_;
  bool verbose_ = false;
};

}  // namespace jitagent::jvmti
