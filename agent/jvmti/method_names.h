// The names and files of methods, kept from event to event. A jmethodID may be queried only inside
// a load event that names it (JDK-8268364), so this class is used there alone, by one thread.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "agent/jvmti/smap.h"
#include "libopagent.h"

namespace jitagent::jvmti {

class MethodNames {
 public:
  explicit MethodNames(SmapAccess smap_access = SmapAccess::kNone) : smap_access_(smap_access) {}

  // `unload_count` is the number of unload events so far.
  void begin_event(bool with_files, uint64_t unload_count);

  void prefetch(jmethodID id) const { __builtin_prefetch(&slots_[home_of(id)]); }

  // The name is null when the JVM will not say, as when it is shutting down. Valid until the next
  // event. A redefinition keeps the id but may change the file: a new `version` reads it again.
  op_method find(jvmtiEnv* jvmti, jmethodID id, uint64_t version);

  // The source map of a method that find() gave, or null. Most programs have none at all.
  bool has_smaps() const { return !smaps_by_name_.empty(); }
  const Smap* smap_of(const op_method& method) const;

 private:
  struct Slot {
    jmethodID id;
    uint64_t version;
    op_method method;
  };
  static constexpr size_t kFirstSlotCount = 1024;

  size_t home_of(jmethodID id) const {
    return (reinterpret_cast<uintptr_t>(id) * uint64_t{0x9E3779B97F4A7C15} >> 32) &
           (slots_.size() - 1);
  }
  Slot& slot_for(jmethodID id);
  void grow();
  op_method read_method(jvmtiEnv* jvmti, jmethodID id);
  const Smap* find_smap(jvmtiEnv* jvmti, jclass holder, std::string_view signature,
                        const std::string& path);

  SmapAccess smap_access_;
  bool with_files_ = false;
  uint64_t unload_count_ = 0;
  std::vector<Slot> slots_{kFirstSlotCount};
  size_t used_slots_ = 0;
  std::pmr::monotonic_buffer_resource texts_;
  std::unordered_map<std::string, std::optional<Smap>> smaps_;
  std::unordered_map<const char*, const Smap*> smaps_by_name_;  // by the name's address
};

}  // namespace jitagent::jvmti
