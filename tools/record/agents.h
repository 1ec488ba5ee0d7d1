// Finds the agents, checks their options, and arranges for a command's JVMs to load one.
#pragma once

#include <string>
#include <string_view>

#include "agent/common/options.h"
#include "tools/record/environment.h"
#include "tools/record/settings.h"

namespace jitagent::record {

constexpr const char* kJvmAgent = "libjitagent.so";
constexpr const char* kClrAgent = "libjitagent_clr.so";

// In the library directory that goes with this program's own; empty when it is not there.
std::string find_agent(std::string_view file_name);
// The same, but a missing one is an Error.
std::string require_agent(std::string_view file_name);

// Throws a UsageError for options that an agent would refuse.
agent::Options parse_agent_options(const std::string& text);
// Also refuses those that would leave a recording without names or stacks. Where the options rule
// out unwinding and the user has not chosen, chooses frame pointers.
void check_agent_options(Settings& settings);

// What a JVM's stacks need on this architecture.
Stacks best_jvm_stacks();
// For the runtime that has this program or maps these files; nothing when none is recognised.
std::optional<Stacks> best_stacks(const Strings& files);
// The JVM agent's options for a recording, with the user's last so that they win.
std::string jvm_agent_options(const std::string& user_options);
// "-agentpath:AGENT=OPTIONS", quoted for a variable.
std::string agent_flag(const std::string& agent, const std::string& options);

// Both add to what the user has set, and change nothing else.
void prepare_libopagent(Environment& environment, const std::string& dump_dir);
// Returns false, and adds nothing, when JDK 8 would then ignore the user's own options.
bool add_jvm_flags(Environment& environment, const std::string& flags);

// A JVM that writes a class-data archive does not start with an agent. Returns the flag in
// `options` that asks for one, or nothing.
std::string_view find_archive_flag(std::string_view options);

}  // namespace jitagent::record
