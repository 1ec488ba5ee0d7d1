// What the JVM says of its methods. A jmethodID may be queried only inside a load event that names
// it (JDK-8268364), so this class is used there alone, by one thread at a time.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace jitagent::jvmti {

struct Method {
  std::string name;
  std::string file;                         // empty: unknown
  std::vector<jvmtiLineNumberEntry> lines;  // by start_location

  // 0 if unknown. A negative index is the method's entry.
  uint32_t line_at(jlocation bytecode_index) const;

  uint64_t event = 0;  // the last one that asked for this method
  uint32_t index = 0;  // for that event's own use
};

class MethodCache {
 public:
  static constexpr uint32_t kNoIndex = UINT32_MAX;

  // Starts an event. `unload_count` is the number of unload events so far.
  void begin_event(jvmtiEnv* jvmti, bool with_lines, uint64_t unload_count);

  // Null when the JVM will not say, as when it is shutting down. Valid until the next event.
  // Its index is kNoIndex the first time in each event.
  Method* find(jmethodID id);

 private:
  void read_names(jmethodID id, Method& method) const;
  bool refresh_lines(jmethodID id, Method& method) const;

  jvmtiEnv* jvmti_ = nullptr;
  bool with_lines_ = false;
  uint64_t unload_count_ = 0;
  uint64_t event_ = 0;
  std::unordered_map<jmethodID, Method> methods_;
};

}  // namespace jitagent::jvmti
