// HotSpot's attach protocol, as jcmd speaks it.
#pragma once

#include <string>

#include "tools/record/target.h"

namespace jitagent::record {

// Has the JVM load an agent, or call one that it has loaded. Returns nothing when the agent
// accepted the call, or else the JVM's answer. Throws an Error when there is no answer.
// It may send SIGQUIT, so call require_attachable first.
std::string send_load_request(const Target& target, const std::string& agent,
                              const std::string& options);

}  // namespace jitagent::record
