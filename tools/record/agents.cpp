#include "tools/record/agents.h"

#include <fmt/core.h>
#include <strings.h>

#include "tools/base/error.h"
#include "tools/base/files.h"

namespace jitagent::record {
namespace {

std::string agent_directory(std::string_view relative_path) {
  return fmt::format("{}/{}", directory_name(link_target("/proc/self/exe")), relative_path);
}

// The JVM splits JAVA_TOOL_OPTIONS at blanks outside quotes, and knows no backslash.
std::string quoted_for_jvm(const std::string& word) {
  if (word.find_first_of(" \t\n\r\f\v\"'") == std::string::npos) return word;
  std::string quoted = "\"";
  for (const char character : word) {
    quoted += character == '"' ? R"("'"'")" : std::string(1, character);
  }
  return quoted + '"';
}

// The runtime reads each of its settings under two prefixes.
std::string dotnet_variable(const Environment& environment, const std::string& name) {
  return environment.get("DOTNET_" + name).empty() ? "COMPlus_" + name : "DOTNET_" + name;
}

// From .NET 6 on, profilers that only listen can run beside the main one.
void add_notification_profiler(Environment& environment, const std::string& agent) {
  const std::string name = dotnet_path_variable(environment, "CORECLR_NOTIFICATION_PROFILERS");
  const bool enabled = environment.get("CORECLR_ENABLE_NOTIFICATION_PROFILERS") == "1";
  Strings profilers = enabled ? split(environment.get(name), ";") : Strings();
  std::erase_if(profilers, [](const std::string& entry) { return entry.ends_with(kClrAgentId); });
  profilers.push_back(fmt::format("{}={}", agent, kClrAgentId));
  environment.set(name, join(profilers, ";") + ";");
  environment.set("CORECLR_ENABLE_NOTIFICATION_PROFILERS", "1");
}

void use_builtin_dotnet_dump(Environment& environment, const std::string& dump_dir) {
  if (!environment.get(dotnet_variable(environment, "PerfMapEnabled")).empty()) return;
  environment.set("DOTNET_PerfMapEnabled", "2");
  environment.set("DOTNET_PerfMapJitDumpPath", dump_dir);
  // At the default granularity, .NET 10 closes its dump after two records (dotnet/runtime#120419).
  environment.set("DOTNET_PerfMapStubGranularity", "2");
}

}  // namespace

std::string find_agent(std::string_view file_name) {
  // The second is for the build tree, whatever the layout to be installed.
  for (const char* directory : {JITAGENT_LIBDIR_FROM_BINDIR, "../lib"}) {
    std::string path = real_path(fmt::format("{}/{}", agent_directory(directory), file_name));
    if (!path.empty()) return path;
  }
  return "";
}

std::string require_agent(std::string_view file_name) {
  std::string path = find_agent(file_name);
  if (!path.empty()) return path;
  throw Error(
      fmt::format("{} is not in {}", file_name, agent_directory(JITAGENT_LIBDIR_FROM_BINDIR)),
      "Install jitagent whole, and keep its bin and lib directories side by side.");
}

std::string jvm_agent_options(Stacks stacks, const std::string& user_options) {
  return join({stacks == Stacks::kUnwind ? "unwind=on" : "unwind=off", user_options}, ",");
}

void prepare_libopagent(Environment& environment, const std::string& dump_dir) {
  environment.set("JITDUMPDIR", dump_dir);
  // These two would make dumps that do not fit perf's recording.
  environment.unset("OPAGENT_FORMAT");
  environment.unset("JITDUMP_USE_ARCH_TIMESTAMP");
}

void prepare_jvms(Environment& environment, const std::string& agent, Stacks stacks,
                  const std::string& user_options) {
  if (contains(agent, "=")) {
    throw Error("a JVM cannot load " + agent, "Install jitagent at a path without '='.");
  }
  const Strings options = {
      quoted_for_jvm(
          fmt::format("-agentpath:{}={}", agent, jvm_agent_options(stacks, user_options))),
      stacks == Stacks::kFramePointers ? "-XX:+PreserveFramePointer" : "",
      environment.get("JAVA_TOOL_OPTIONS"),
  };
  environment.set("JAVA_TOOL_OPTIONS", join(options, " "));
}

bool has_other_dotnet_profiler(const Environment& environment) {
  const auto is_other = [&](const char* name) {
    const std::string id = environment.get(name);
    return !id.empty() && strcasecmp(id.c_str(), kClrAgentId) != 0;
  };
  return is_other("CORECLR_PROFILER") || is_other("DOTNET_PROFILER");
}

std::string dotnet_obstacle(const Environment& environment) {
  for (const char* setting : {"EnableDiagnostics", "EnableDiagnostics_Profiler"}) {
    const std::string name = dotnet_variable(environment, setting);
    if (environment.get(name) == "0") return name + "=0 keeps .NET from loading profilers";
  }
  return "";
}

std::string prepare_dotnet(Environment& environment, const std::string& agent,
                           const std::string& dump_dir, const std::string& user_options) {
  std::string obstacle = dotnet_obstacle(environment);
  if (obstacle.empty() && agent.empty()) obstacle = fmt::format("{} is not installed", kClrAgent);
  if (!obstacle.empty()) {
    use_builtin_dotnet_dump(environment, dump_dir);
    return obstacle;
  }
  if (has_other_dotnet_profiler(environment)) {
    add_notification_profiler(environment, agent);
  } else {
    environment.set("CORECLR_ENABLE_PROFILING", "1");
    environment.set("CORECLR_PROFILER", kClrAgentId);
    environment.set(dotnet_path_variable(environment, "CORECLR_PROFILER_PATH"), agent);
  }
  if (!user_options.empty()) {
    environment.set("JITAGENT_OPTIONS",
                    join({environment.get("JITAGENT_OPTIONS"), user_options}, ","));
  }
  return "";
}

std::string dotnet_path_variable(const Environment& environment, const std::string& name) {
#ifdef __aarch64__
  if (!environment.get(name + "_ARM64").empty()) return name + "_ARM64";
#endif
  return environment.get(name + "_64").empty() ? name : name + "_64";
}

Environment without_java_options(Environment environment) {
  for (const char* name : {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}) {
    environment.unset(name);
  }
  return environment;
}

}  // namespace jitagent::record
