#include "agent/jvmti/vm_identity.h"

#include <algorithm>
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

}  // namespace jitagent::jvmti
