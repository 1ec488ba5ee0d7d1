// Memory and references that JVMTI functions allocate.
#pragma once

#include <jvmti.h>

namespace jitagent::jvmti {

template <typename T>
class JvmtiResult {
 public:
  explicit JvmtiResult(jvmtiEnv* jvmti) : jvmti_(jvmti) {}
  JvmtiResult(const JvmtiResult&) = delete;
  JvmtiResult& operator=(const JvmtiResult&) = delete;
  ~JvmtiResult() {
    if (value_ != nullptr) jvmti_->Deallocate(reinterpret_cast<unsigned char*>(value_));
  }

  T** out() { return &value_; }
  T* get() const { return value_; }

  // After a failure the pointer is undefined, and must not be freed.
  bool keep_if(jvmtiError result) {
    if (result != JVMTI_ERROR_NONE) value_ = nullptr;
    return value_ != nullptr;
  }

 private:
  jvmtiEnv* jvmti_;
  T* value_ = nullptr;
};

// Frees the local references that are made during its life. False if the JVM had no room for it.
class LocalFrame {
 public:
  LocalFrame(JNIEnv* jni, jint capacity) : jni_(jni), pushed_(jni->PushLocalFrame(capacity) == 0) {
    if (!pushed_) jni_->ExceptionClear();
  }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() {
    if (pushed_) jni_->PopLocalFrame(nullptr);
  }

  explicit operator bool() const { return pushed_; }

 private:
  JNIEnv* jni_;
  bool pushed_;
};

}  // namespace jitagent::jvmti
