// Which JVM the agent is in.
#pragma once

#include <jvmti.h>

#include <string>

namespace jitagent::jvmti {

struct VmIdentity {
  // Only then may the agent rely on more than JVMTI's specification promises.
  bool is_hotspot = false;
  int jdk_version = 0;  // 1 for JDK 8
  std::string name;     // java.vm.name and java.vm.version; empty if the VM will not say
  std::string version;
};

VmIdentity identify_vm(jvmtiEnv* jvmti);

// Whether a HotSpot JVM may be taking the application's classes from an archive or an AOT cache.
bool may_use_application_archive(JNIEnv* jni, int jdk_version);

}  // namespace jitagent::jvmti
