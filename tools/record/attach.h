// Loads the agent into a running JVM, through jattach or the JDK's jcmd.
#pragma once

#include <string>

#include "tools/record/child.h"
#include "tools/record/target.h"

namespace jitagent::record {

// The dump that the JVM agent is writing, as the target names it; empty when it is not recording.
std::string agent_dump(const Target& target);

// For a JVM that is the same; for another runtime it is any dump that it has mapped.
std::string current_dump(const Target& target);

// jattach, else jcmd; empty when there is neither.
std::string find_attach_tool();

// Calls the agent with `options`, loading it first if need be. Throws an Error, without a signal
// having been sent, for a target that is no JVM or would not take it well; and when the JVM
// refuses.
void call_agent(const Target& target, const std::string& options, const SignalWatch& signals);

// call_agent, and then agent_dump. It is an Error when the agent is not recording by then.
std::string start_agent(const Target& target, const std::string& options,
                        const SignalWatch& signals);

// What `jitagent attach` does. Returns a sentence on the agent's state afterwards.
std::string attach(pid_t pid, const std::string& options);

}  // namespace jitagent::record
