// Finds the agents, and arranges for every runtime that a command starts to load one.
#pragma once

#include <string>
#include <string_view>

#include "tools/record/environment.h"
#include "tools/record/settings.h"

namespace jitagent::record {

constexpr const char* kJvmAgent = "libjitagent.so";
constexpr const char* kClrAgent = "libjitagent_clr.so";
constexpr const char* kClrAgentId = "{7B1D5C52-3E0A-4F6B-9C47-A1D2E8F03B69}";

// In the library directory that goes with this program's own; empty when it is not there.
std::string find_agent(std::string_view file_name);
// The same, but a missing one is an Error.
std::string require_agent(std::string_view file_name);

// The JVM agent's options for a way of getting stacks, with the user's last so that they win.
std::string jvm_agent_options(Stacks stacks, const std::string& user_options);

// Each adds to what the user has set, and changes nothing else.
void prepare_libopagent(Environment& environment, const std::string& dump_dir);
void prepare_jvms(Environment& environment, const std::string& agent, Stacks stacks,
                  const std::string& user_options);
// Where our agent cannot be loaded, turns on the runtime's own dump instead and returns why.
std::string prepare_dotnet(Environment& environment, const std::string& agent,
                           const std::string& dump_dir, const std::string& user_options);

// Why .NET would not load our agent in this environment even if asked; empty when it would.
std::string dotnet_obstacle(const Environment& environment);
bool has_other_dotnet_profiler(const Environment& environment);
// `name`, or its variant for this architecture where that is set and so takes precedence.
std::string dotnet_path_variable(const Environment& environment, const std::string& name);

// Keeps the user's agents and heap sizes away from the JDK's own tools.
Environment without_java_options(Environment environment);

}  // namespace jitagent::record
