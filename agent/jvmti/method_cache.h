// What the JVM says of its methods. A jmethodID may be queried only inside a load event that names
// it (JDK-8268364), so this class is used there alone, by one thread at a time.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace jitagent::jvmti {

struct Method {
  struct Line {
    uint32_t start;  // a bytecode index
    uint32_t number;
  };
  static constexpr uint32_t kNoIndex = UINT32_MAX;

  const char* name = nullptr;
  const char* file = nullptr;   // null: unknown
  std::span<const Line> lines;  // by start
  uint64_t event = 0;           // the last one that asked for this method
  uint32_t index = kNoIndex;    // for that event's own use

  // 0 if unknown. A negative index is the method's entry.
  uint32_t line_at(jlocation bytecode_index) const;
};

// Between two events the compilers empty the CPU's caches, so an event's time goes into waiting for
// memory. Hence a flat table, each method in one piece, and prefetching.
class MethodCache {
 public:
  // Starts an event. `unload_count` is the number of unload events so far.
  void begin_event(jvmtiEnv* jvmti, bool with_lines, uint64_t unload_count);

  // Hints, to be given for all of an event's methods: first the one, then the other.
  void prefetch_slot(jmethodID id) const { __builtin_prefetch(&slots_[home_of(id)]); }
  void prefetch_method(jmethodID id);

  // Null when the JVM will not say, as when it is shutting down. Valid until the next event.
  // Its index is kNoIndex the first time in each event.
  Method* find(jmethodID id);

 private:
  struct Slot {
    jmethodID id;
    Method* method;
  };
  static constexpr size_t kFirstSlotCount = 1024;

  size_t home_of(jmethodID id) const {
    return (reinterpret_cast<uintptr_t>(id) * uint64_t{0x9E3779B97F4A7C15} >> 32) &
           (slots_.size() - 1);
  }
  Slot& slot_for(jmethodID id);
  void grow();
  Method* read_method(jmethodID id, std::span<const jvmtiLineNumberEntry> lines);

  jvmtiEnv* jvmti_ = nullptr;
  bool with_lines_ = false;
  uint64_t unload_count_ = 0;
  uint64_t event_ = 0;
  std::vector<Slot> slots_{kFirstSlotCount};
  size_t used_slots_ = 0;
  std::pmr::monotonic_buffer_resource methods_;
};

}  // namespace jitagent::jvmti
