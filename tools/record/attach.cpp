#include "tools/record/attach.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/record/agents.h"
#include "tools/record/jvm.h"

namespace jitagent::record {
namespace {

// Whether the target can open our file by the same path.
bool can_reach(const Target& target, const std::string& path) {
  struct stat ours {};
  struct stat theirs {};
  if (stat(path.c_str(), &ours) != 0 || stat((target.root() + path).c_str(), &theirs) != 0 ||
      ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino) {
    return false;
  }
  if (target.user() == geteuid()) return true;
  for (std::string parent = path; parent != "/";) {
    parent = directory_name(parent);
    if (stat((target.root() + parent).c_str(), &theirs) != 0) return false;
    if ((theirs.st_mode & S_IXOTH) == 0) return false;
  }
  return (ours.st_mode & S_IROTH) != 0;
}

// A copy of the agent in the target's /tmp, needed only until it has been loaded.
class StagedAgent {
 public:
  explicit StagedAgent(const Target& target) : tmp_(target.open("/tmp", O_PATH | O_DIRECTORY)) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) == sizeof random) {
      directory_name_ = fmt::format("jitagent-{:016x}", random);
    }
    // No chmod afterwards: by then the owner of that /tmp could have put something else there.
    const mode_t original_mask = umask(022);
    const bool made = tmp_ && mkdirat(tmp_.get(), directory_name_.c_str(), 0755) == 0;
    umask(original_mask);
    if (!made) fail();
    directory_ = FileDescriptor(openat(tmp_.get(), directory_name_.c_str(),
                                       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  StagedAgent(const StagedAgent&) = delete;
  StagedAgent& operator=(const StagedAgent&) = delete;
  ~StagedAgent() {
    unlinkat(directory_.get(), kJvmAgent, 0);
    unlinkat(tmp_.get(), directory_name_.c_str(), AT_REMOVEDIR);
  }

  // Returns the copy's path for the target.
  std::string copy_from(const std::string& agent) const {
    const FileDescriptor from(open(agent.c_str(), O_RDONLY | O_CLOEXEC));
    if (!from) fail();
    const FileDescriptor to(
        openat(directory_.get(), kJvmAgent, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!to) fail();
    copy_contents(from, to, kAction);
    if (fchmod(to.get(), 0755) != 0) fail();
    return fmt::format("/tmp/{}/{}", directory_name_, kJvmAgent);
  }

 private:
  static constexpr const char* kAction = "cannot copy the agent to the JVM's /tmp";

  [[noreturn]] static void fail() {
    const int error_number = errno;
    throw Error::from_errno(error_number, kAction,
                            "Make the agent visible to the JVM at the path where it is installed.");
  }

  FileDescriptor tmp_;
  FileDescriptor directory_;
  std::string directory_name_;
};

// A program beside the target's own is that user's to change, so only that user may run it.
std::string attach_tool_for(const Target& target) {
  std::string tool = find_program("jattach");
  if (tool.empty() && target.shares_our_files() && target.user() == geteuid()) {
    tool = find_program(directory_name(target.executable()) + "/jcmd");
  }
  if (tool.empty()) tool = find_attach_tool();
  if (tool.empty()) {
    throw Error("attaching needs jattach or a JDK's jcmd, and neither is on PATH",
                "Install one, for instance with: sudo apt-get install jattach");
  }
  return tool;
}

Strings attach_command(const std::string& tool, pid_t pid, const std::string& agent,
                       const std::string& options) {
  if (base_name(tool) == "jattach") {
    return {tool, std::to_string(pid), "load", agent, "true", options};
  }
  // Unquoted, jcmd would end a word at a blank or at '='.
  Strings command = {tool, std::to_string(pid), "JVMTI.agent_load", '"' + agent + '"'};
  if (!options.empty()) command.push_back('"' + options + '"');
  return command;
}

// jcmd exits with 0 whatever the JVM answers, and JDK 8 puts the agent's result on a bare line.
bool succeeded(const std::string& tool, const Outcome& outcome) {
  return outcome.exit_status == 0 &&
         (contains(outcome.output, "return code: 0") ||
          (base_name(tool) == "jattach" && outcome.output.ends_with('0')));
}

std::string cure_for(const std::string& answer) {
  if (answer.ends_with(kNoAnswer)) {
    return "The JVM may still act on it; `jitagent doctor -p PID` shows the agent's state.";
  }
  if (contains(answer, "EnableDynamicAgentLoading")) {
    return "Start the JVM with -XX:+EnableDynamicAgentLoading, or with -agentpath.";
  }
  if (contains(answer, "Unknown diagnostic command")) {
    return "JDK 8 loads agents only through jattach: sudo apt-get install jattach";
  }
  if (contains(answer, "failed to map segment")) {
    return "The JVM's /tmp is noexec. Make the agent visible to it at the path where it is "
           "installed.";
  }
  return "The JVM's standard error may say more.";
}

// The agent reads its options without regard to blanks and letter case.
bool has_agent_option(std::string options, const std::string& wanted) {
  std::erase(options, ' ');
  const Strings words = split(lower_case(options), ",");
  return std::find(words.begin(), words.end(), wanted) != words.end();
}

}  // namespace

std::string agent_dump(const Target& target) {
  const Strings files = target.mapped_files();
  if (find_file(files, kJvmAgent).empty()) return "";
  const std::string directory_start = fmt::format("jitted-{}-", target.own_pid());
  for (std::string& dump : find_dumps(files)) {
    if (base_name(directory_name(dump)).starts_with(directory_start)) return std::move(dump);
  }
  return "";
}

std::string current_dump(const Target& target) {
  if (is_jvm(target)) return agent_dump(target);
  const Strings dumps = find_dumps(target.mapped_files());
  return dumps.empty() ? "" : dumps.front();
}

std::string find_attach_tool() {
  const std::string java_home = Environment::current().get("JAVA_HOME");
  for (const std::string& name : Strings{"jattach", "jcmd", java_home + "/bin/jcmd"}) {
    if (std::string tool = find_program(name); !tool.empty()) return tool;
  }
  return "";
}

void call_agent(const Target& target, const std::string& options, const SignalWatch& signals) {
  require_attachable(target);
  const std::string tool = attach_tool_for(target);
  // The loader knows a library by its path even after the file has gone, so one copy serves always.
  std::string agent = find_file(target.mapped_files(), kJvmAgent);
  std::optional<StagedAgent> staged;
  if (agent.empty()) {
    agent = require_agent(kJvmAgent);
    if (!can_reach(target, agent)) agent = staged.emplace(target).copy_from(agent);
  }
  const Outcome outcome = run_tool(attach_command(tool, target.pid(), agent, options),
                                   without_java_options(Environment::current()), signals);
  if (succeeded(tool, outcome)) return;
  Strings lines = split(outcome.output, "\n");
  lines.resize(std::min<size_t>(lines.size(), 6));  // jcmd adds its stack trace
  lines.push_back(cure_for(outcome.output));
  throw Error(fmt::format("{} could not load the agent into {}", base_name(tool), target.label()),
              join(lines, "\n"));
}

std::string start_agent(const Target& target, const std::string& options,
                        const SignalWatch& signals) {
  call_agent(target, options, signals);
  std::string dump = agent_dump(target);
  if (dump.empty()) {
    throw Error(fmt::format("the agent in {} did not start recording", target.label()),
                "The JVM's standard error says why; check the agent's options and its directory.");
  }
  return dump;
}

std::string attach(pid_t pid, const std::string& options) {
  const Target target(pid);
  await_jvm_startup(target);
  const SignalWatch signals;
  const std::string& label = target.label();
  const std::string dump = agent_dump(target);
  if (has_agent_option(options, "stop")) {
    if (is_jvm(target) && find_file(target.mapped_files(), kJvmAgent).empty()) {
      return fmt::format("The agent is not loaded in {}.", label);
    }
    call_agent(target, options, signals);
    if (!agent_dump(target).empty()) {
      throw Error(fmt::format("the agent in {} did not stop", label), cure_for(""));
    }
    return fmt::format("The agent in {} has stopped.", label);
  }
  if (!dump.empty()) {
    return fmt::format("The agent in {} was writing {} already; nothing has changed.", label, dump);
  }
  // After these no dump is mapped.
  for (const char* option : {"format=oprofile", "help", "version"}) {
    if (!has_agent_option(options, option)) continue;
    call_agent(target, options, signals);
    return fmt::format("The agent is loaded in {}.", label);
  }
  return fmt::format("The agent in {} is writing {}", label, start_agent(target, options, signals));
}

}  // namespace jitagent::record
