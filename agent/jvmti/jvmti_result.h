// Memory that a JVMTI function allocated.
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

}  // namespace jitagent::jvmti
