#include "tools/record/agents.h"

#include <fmt/core.h>

#include "libopagent/cfi/architecture.h"
#include "tools/base/error.h"
#include "tools/base/files.h"
#include "tools/runtimes/runtime.h"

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

// JDK 8 ignores a variable that is longer, and the words after these.
constexpr size_t kMaxVariableSize = 1023;
constexpr size_t kMaxVariableWords = 64;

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

agent::Options parse_agent_options(const std::string& text) {
  agent::ParsedOptions parsed = agent::parse_options(text);
  if (!parsed.error.empty()) throw UsageError("in the agent's options: " + parsed.error);
  return std::move(parsed.options);
}

void check_agent_options(Settings& settings) {
  const agent::Options options = parse_agent_options(settings.agent_options);
  if (options.stop || options.help || options.version) {
    throw UsageError("stop, help and version are no options for a recording",
                     "Leave them out of --agent-options, or give them to `jitagent attach PID`.");
  }
  if (options.format == OP_FORMAT_OPROFILE) {
    throw UsageError("a recording cannot use dumps with format=oprofile",
                     "Leave that out of --agent-options.");
  }
  // Dumps are renewed before they reach the cap, so it must not come from a JVM's environment.
  if (settings.every && options.max_size == 0) {
    settings.agent_options = join({"max-size=1g", settings.agent_options}, ",");
  }
  const bool has_tables = parse_agent_options("unwind=on," + settings.agent_options).unwind;
  if (has_tables) return;
  if (settings.stacks == Stacks::kUnwind) {
    throw UsageError("--stacks unwind needs the tables that unwind=off turns off",
                     "Leave out one of the two.");
  }
  settings.stacks = Stacks::kFramePointers;
}

Stacks best_jvm_stacks() {
  return opagent::kHostArchitecture ? Stacks::kUnwind : Stacks::kFramePointers;
}

std::optional<Stacks> best_stacks(const Strings& files) {
  const std::vector<std::string_view> paths(files.begin(), files.end());
  const runtimes::Runtime& runtime = runtimes::recognise(paths);
  if (&runtime == &runtimes::generic()) return std::nullopt;
  return runtime.best_stacks == runtimes::StackMode::kUnwind ? Stacks::kUnwind
                                                             : Stacks::kFramePointers;
}

// Tables also supply the callers that frame pointers skip. A running JVM may have OPAGENT_FORMAT in
// its environment.
std::string jvm_agent_options(const std::string& user_options) {
  const bool has_tables = best_jvm_stacks() == Stacks::kUnwind;
  return join({has_tables ? "unwind=on" : "", "format=perf", user_options}, ",");
}

std::string agent_flag(const std::string& agent, const std::string& options) {
  if (contains(agent, "=")) {
    throw Error("a JVM cannot load " + agent, "Install jitagent at a path without '='.");
  }
  return quoted_for_jvm(fmt::format("-agentpath:{}={}", agent, options));
}

void prepare_libopagent(Environment& environment, const std::string& dump_dir) {
  environment.set("JITDUMPDIR", dump_dir);
  // These two would make dumps that do not fit perf's recording.
  environment.unset("OPAGENT_FORMAT");
  environment.unset("JITDUMP_USE_ARCH_TIMESTAMP");
}

// Ours come first, so that the user's win.
bool add_jvm_flags(Environment& environment, const std::string& flags) {
  for (const char* name : {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"}) {
    const std::string value = join({flags, environment.get(name)}, " ");
    if (value.size() <= kMaxVariableSize && split(value, " \t\r\n").size() <= kMaxVariableWords) {
      environment.set(name, value);
      return true;
    }
  }
  return false;
}

std::string_view find_archive_flag(std::string_view options) {
  for (const std::string_view flag :
       {"-XX:ArchiveClassesAtExit", "-XX:+AutoCreateSharedArchive", "-XX:+RecordDynamicDumpInfo",
        "-Xshare:dump", "-XX:AOTCacheOutput", "-XX:AOTMode=record", "-XX:AOTMode=create"}) {
    if (contains(options, flag)) return flag;
  }
  return {};
}

}  // namespace jitagent::record
