// Writes the whole names of Java's threads, which the kernel cuts to 15 bytes. Thread-safe.
#pragma once

#include <jvmti.h>

#include <atomic>

#include "agent/common/recorder.h"
#include "agent/jvmti/hotspot/vm_structs.h"

namespace jitagent::jvmti {

class ThreadReporter {
 public:
  explicit ThreadReporter(agent::Recorder& recorder) : recorder_(recorder) {}

  void start() { name_count_ = 0; }

  // On the thread itself, as it starts or ends.
  void report_current(jvmtiEnv* jvmti, jthread thread);
  void report_all(jvmtiEnv* jvmti, JNIEnv* jni, const hotspot::ThreadFields& fields);

 private:
  void write_name(jvmtiEnv* jvmti, jthread thread, uint32_t tid);

  agent::Recorder& recorder_;
  std::atomic<uint64_t> name_count_ = 0;
};

}  // namespace jitagent::jvmti
