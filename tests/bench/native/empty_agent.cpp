// The floor for any agent: what the JVM spends on load events that nobody looks at.

#include <jvmti.h>

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) return JNI_ERR;
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_compiled_method_load_events = 1;
  jvmtiEventCallbacks callbacks{};
  callbacks.CompiledMethodLoad = [](jvmtiEnv*, jmethodID, jint, const void*, jint,
                                    const jvmtiAddrLocationMap*, const void*) {};
  const bool failed =
      jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE ||
      jvmti->SetEventCallbacks(&callbacks, sizeof callbacks) != JVMTI_ERROR_NONE ||
      jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD, nullptr) !=
          JVMTI_ERROR_NONE;
  return failed ? JNI_ERR : JNI_OK;
}
