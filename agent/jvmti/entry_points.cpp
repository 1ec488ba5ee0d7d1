// The functions that the JVM looks up in libjitagent.so.

#include "agent/common/messages.h"
#include "agent/jvmti/first_copy.h"
#include "agent/jvmti/session.h"

namespace jitagent::jvmti {
namespace {

bool enter(JavaVM* vm, const char* option_text, Moment moment) noexcept {
  try {
    const std::optional<agent::Options> options = agent::read_options(option_text);
    return options && (options->only_asks || apply_options(vm, *options, moment));
  } catch (...) {
    agent::say("out of memory while starting. Nothing is recorded; the application runs on.");
    return false;
  }
}

}  // namespace
}  // namespace jitagent::jvmti

using namespace jitagent::jvmti;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* reserved) {
  if (EntryPoint first = entry_point_of_first_copy(__func__)) return first(vm, options, reserved);
  enter(vm, options, Moment::kStartUp);
  return JNI_OK;  // anything else would end the JVM
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* reserved) {
  if (EntryPoint first = entry_point_of_first_copy(__func__)) return first(vm, options, reserved);
  return enter(vm, options, Moment::kAttach) ? JNI_OK : JNI_ERR;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM* /*vm*/) {
  end_recording();
}
