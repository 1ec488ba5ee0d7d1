// One process can load several copies of this library, from different paths. All of them hand their
// work to the first, so that there is one dump, and `stop` works through any of them.
#pragma once

#include <jni.h>

namespace jitagent::jvmti {

using EntryPoint = jint (*)(JavaVM* vm, char* options, void* reserved);

// The named function of the first copy, or null if this is the first.
EntryPoint entry_point_of_first_copy(const char* name);

}  // namespace jitagent::jvmti
