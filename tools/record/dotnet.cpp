#include "tools/record/dotnet.h"

#include <fmt/core.h>

namespace jitagent::record {
namespace {

// The runtime reads each of its general settings under two prefixes.
std::string dotnet_variable(const Environment& environment, const std::string& name) {
  return environment.get("DOTNET_" + name).empty() ? "COMPlus_" + name : "DOTNET_" + name;
}

// Strongest first. .NET 11 prefers DOTNET_, which earlier versions ignore, and a setting that
// holds a path has variants for each architecture.
Strings variables_for(const std::string& setting) {
  Strings suffixes = {""};
  if (setting == "PROFILER_PATH" || setting == "NOTIFICATION_PROFILERS") {
    suffixes.insert(suffixes.begin(), "_64");
#ifdef __aarch64__
    suffixes.insert(suffixes.begin(), "_ARM64");
#endif
  }
  Strings names;
  for (const std::string& suffix : suffixes) {
    for (const char* prefix : {"DOTNET_", "CORECLR_"}) {
      names.push_back(fmt::format("{}{}{}", prefix, setting, suffix));
    }
  }
  return names;
}

// Which version will run is not known, so every variable that any might heed is changed.
template <typename Change>
void change_setting(Environment& environment, const std::string& setting, const Change& change) {
  const Strings names = variables_for(setting);
  for (const std::string& name : names) {
    const std::string value = environment.get(name);
    if (!value.empty() || name == names.back()) environment.set(name, change(value));
  }
}

void set_setting(Environment& environment, const std::string& setting, const std::string& value) {
  change_setting(environment, setting, [&](const std::string&) { return value; });
}

// From .NET 6 on, profilers that only listen can run beside the main one.
void add_notification_profiler(Environment& environment, const std::string& agent) {
  const bool enabled =
      environment.get(profiler_variable(environment, "ENABLE_NOTIFICATION_PROFILERS")) == "1";
  change_setting(environment, "NOTIFICATION_PROFILERS", [&](const std::string& list) {
    Strings profilers = enabled ? split(list, ";") : Strings();
    std::erase_if(profilers, [](const std::string& entry) { return entry.ends_with(kClrAgentId); });
    profilers.push_back(fmt::format("{}={}", agent, kClrAgentId));
    return join(profilers, ";") + ";";
  });
  set_setting(environment, "ENABLE_NOTIFICATION_PROFILERS", "1");
}

}  // namespace

void prepare_dotnet(Environment& environment, const std::string& agent,
                    const std::string& user_options) {
  if (has_other_dotnet_profiler(environment)) {
    add_notification_profiler(environment, agent);
  } else {
    set_setting(environment, "ENABLE_PROFILING", "1");
    set_setting(environment, "PROFILER", kClrAgentId);
    set_setting(environment, "PROFILER_PATH", agent);
  }
  if (!user_options.empty()) {
    environment.set("JITAGENT_OPTIONS",
                    join({environment.get("JITAGENT_OPTIONS"), user_options}, ","));
  }
}

void use_builtin_dotnet_dump(Environment& environment, const std::string& dump_dir) {
  if (!environment.get(dotnet_variable(environment, "PerfMapEnabled")).empty()) return;
  environment.set("DOTNET_PerfMapEnabled", "2");
  environment.set("DOTNET_PerfMapJitDumpPath", dump_dir);
  // At the default granularity, .NET 10 closes its dump after two records (dotnet/runtime#120419).
  environment.set("DOTNET_PerfMapStubGranularity", "2");
}

std::string dotnet_obstacle(const Environment& environment) {
  for (const char* setting : {"EnableDiagnostics", "EnableDiagnostics_Profiler"}) {
    const std::string name = dotnet_variable(environment, setting);
    if (environment.get(name) == "0") return name + "=0 keeps .NET from loading profilers";
  }
  return "";
}

bool has_other_dotnet_profiler(const Environment& environment) {
  const auto is_other = [&](const char* name) {
    const std::string id = environment.get(name);
    return !id.empty() && lower_case(id) != lower_case(kClrAgentId);
  };
  return is_other("CORECLR_PROFILER") || is_other("DOTNET_PROFILER");
}

std::string profiler_variable(const Environment& environment, const std::string& setting) {
  const Strings names = variables_for(setting);
  for (const std::string& name : names) {
    if (!environment.get(name).empty()) return name;
  }
  return names.back();
}

}  // namespace jitagent::record
