// Writes the methods of every class to the dump, so that a reader can name interpreted frames.
// Thread-safe; no lock is held while the JVM is called.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "agent/common/recorder.h"
#include "agent/jvmti/hotspot/class_reader.h"
#include "agent/jvmti/smap.h"

namespace jitagent::jvmti {

class ClassReporter {
 public:
  struct Vm {
    jvmtiEnv* jvmti;
    hotspot::ClassFields fields;
    int jdk_version;
    SmapAccess smap_access;
  };

  ClassReporter(const Vm& vm, agent::Recorder& recorder) : vm_(vm), recorder_(recorder) {}

  // Writes the classes that are prepared already, as they have been since `since_ns`. False if the
  // JVM's structures are not what its tables say.
  bool start(JNIEnv* jni, bool with_lines, uint64_t since_ns);
  void stop(JNIEnv* jni);

  void report_prepared(jclass local);

  // Redefinition gives a class new methods, perhaps at the addresses of dead ones. The JVM says
  // when it begins, but not when it is done:
  //   ClassFileLoadHook .. new methods are made .. they run .. any later event
  // So later events look for the new methods, and date them back to the hook.
  void expect_redefinition(JNIEnv* jni, jclass local);
  bool awaits_redefinitions() const { return awaits_redefinitions_; }
  void report_redefined(JNIEnv* jni);

 private:
  struct Redefinition {
    jclass global;
    uintptr_t old_methods;
    uint64_t since_ns;
  };
  class Writer;

  void finish_redefinitions(JNIEnv* jni, bool give_up);
  void note_unread_class();

  const Vm vm_;
  agent::Recorder& recorder_;
  std::atomic<bool> with_lines_ = true;
  std::atomic<bool> awaits_redefinitions_ = false;
  std::atomic<uint64_t> next_look_ns_ = 0;
  std::atomic<uint64_t> last_hook_ns_ = 0;
  std::atomic<bool> running_ = false;  // cleared under the lock
  std::mutex mutex_;
  std::unordered_map<uintptr_t, Redefinition> redefinitions_;  // by Klass
};

}  // namespace jitagent::jvmti
