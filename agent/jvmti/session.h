// The agent's life in one JVM: starting and stopping, and the events between.
#pragma once

#include <jvmti.h>

#include "agent/common/options.h"

namespace jitagent::jvmti {

enum class Moment { kStartUp, kAttach };

// Starts or stops recording as the options say. False after saying why it could not.
bool apply_options(JavaVM* vm, const agent::Options& options, Moment moment);

void end_recording() noexcept;

}  // namespace jitagent::jvmti
