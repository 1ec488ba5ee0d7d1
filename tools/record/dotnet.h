// Arranges for a command's .NET runtimes to load the agent.
#pragma once

#include <string>

#include "tools/record/environment.h"

namespace jitagent::record {

constexpr const char* kClrAgentId = "{7B1D5C52-3E0A-4F6B-9C47-A1D2E8F03B69}";

// Adds to what the user has set, and changes nothing else.
void prepare_dotnet(Environment& environment, const std::string& agent,
                    const std::string& user_options);
// For where the agent cannot be loaded.
void use_builtin_dotnet_dump(Environment& environment, const std::string& dump_dir);

// Why .NET would not load our agent in this environment even if asked; empty when it would.
std::string dotnet_obstacle(const Environment& environment);
bool has_other_dotnet_profiler(const Environment& environment);

// The variable that holds a profiler setting such as "PROFILER_PATH": the one that takes precedence
// among those that are set, or else the one that every .NET reads.
std::string profiler_variable(const Environment& environment, const std::string& setting);

}  // namespace jitagent::record
