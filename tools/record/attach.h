// Loads the agent into a running JVM, and stops it.
#pragma once

#include <string>

#include "tools/record/target.h"

namespace jitagent::record {

// The dump that the JVM agent is writing, as the target names it; empty when it is not recording.
std::string agent_dump(const Target& target);

// Makes jitagents take turns with one JVM, so that none acts on what another is about to change.
// Hold one around the calls below and the decisions that lead to them.
class AttachTurn {
 public:
  explicit AttachTurn(const Target& target);

 private:
  FileDescriptor locked_;
};

// Throws the Error that start_agent would throw without having touched the target.
void require_agent_can_start(const Target& target);

// Returns agent_dump. Throws an Error when the agent is not recording afterwards.
std::string start_agent(const Target& target, const std::string& options);
// Has the agent go on in a new dump, which it returns. Code that runs in the moment between the two
// has no names.
std::string restart_agent(const Target& target, const std::string& options);
// Throws an Error when the agent is still recording afterwards.
void stop_agent(const Target& target);

// What `jitagent attach` does. Returns a sentence on the agent's state afterwards.
std::string attach(const Target& target, const std::string& options);

}  // namespace jitagent::record
