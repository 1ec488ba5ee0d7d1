#include "agent/jvmti/vm_identity.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "agent/common/unicode.h"
#include "agent/jvmti/jvmti_result.h"

namespace jitagent::jvmti {
namespace {

// How java.vm.name starts in OpenJDK's builds, Oracle's, JetBrains' and early GraalVMs.
constexpr std::string_view kHotSpotNames[] = {"OpenJDK ", "Java HotSpot", "Dynamic Code Evolution",
                                              "GraalVM "};

std::string system_property(jvmtiEnv* jvmti, const char* key) {
  JvmtiResult<char> value(jvmti);
  std::string text;
  if (value.keep_if(jvmti->GetSystemProperty(key, value.out()))) {
    agent::append_modified_utf8(text, value.get());
  }
  return text;
}

}  // namespace

VmIdentity identify_vm(jvmtiEnv* jvmti) {
  VmIdentity vm;
  jint version = 0;
  jvmti->GetVersionNumber(&version);
  vm.jdk_version = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
  vm.name = system_property(jvmti, "java.vm.name");
  vm.version = system_property(jvmti, "java.vm.version");
  vm.is_hotspot = std::ranges::any_of(
      kHotSpotNames, [&](std::string_view start) { return vm.name.starts_with(start); });
  return vm;
}

bool may_use_application_archive(JNIEnv* jni, int jdk_version) {
  if (jdk_version < 9) return false;
  // What RuntimeMXBean.getInputArguments lists, so also options from files and the environment.
  const auto get_arguments =
      reinterpret_cast<jobjectArray (*)(JNIEnv*)>(dlsym(RTLD_DEFAULT, "JVM_GetVmArguments"));
  const LocalFrame frame(jni, 4);
  if (!frame || get_arguments == nullptr) return true;
  jobjectArray arguments = get_arguments(jni);
  bool found = jni->ExceptionCheck() == JNI_TRUE;
  const jsize count = found || arguments == nullptr ? 0 : jni->GetArrayLength(arguments);
  for (jsize i = 0; i < count && !found; ++i) {
    auto* const argument = static_cast<jstring>(jni->GetObjectArrayElement(arguments, i));
    const char* text = jni->GetStringUTFChars(argument, nullptr);
    found = text == nullptr || std::strstr(text, "SharedArchiveFile") != nullptr ||
            std::strstr(text, "AOTCache") != nullptr;
    if (text != nullptr) jni->ReleaseStringUTFChars(argument, text);
    jni->DeleteLocalRef(argument);
  }
  jni->ExceptionClear();
  return found;
}

}  // namespace jitagent::jvmti
