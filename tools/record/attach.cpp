#include "tools/record/attach.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/record/agent_fit.h"
#include "tools/record/agents.h"
#include "tools/record/attach_socket.h"
#include "tools/record/child.h"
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
    if (!may_yet_be_loaded_) unlinkat(tmp_.get(), directory_name_.c_str(), AT_REMOVEDIR);
  }

  // While a request waits unanswered, its path must stay ours: whoever made it anew would have
  // their own library loaded. So the empty directory is then left behind.
  void set_may_yet_be_loaded(bool may) { may_yet_be_loaded_ = may; }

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
  bool may_yet_be_loaded_ = false;
};

std::string cure_for(const std::string& answer) {
  if (contains(answer, "EnableDynamicAgentLoading")) {
    return "Start the JVM with -XX:+EnableDynamicAgentLoading, or with -agentpath.";
  }
  if (contains(answer, "failed to map segment")) {
    return "The JVM's /tmp is noexec. Make the agent visible to it at the path where it is "
           "installed.";
  }
  return "The JVM's standard error may say more.";
}

// The loader knows a library by the name that it was given, even after the file has gone, so one
// copy serves always. While the file is there, any path to it will do.
std::string name_of_loaded_agent(const Target& target) {
  for (const MapsEntry& entry : target.mappings()) {
    if (base_name(entry.path) != kJvmAgent) continue;
    const std::string given = entry.is_deleted ? agentpath_of(target) : "";
    return given.empty() ? entry.path : given;
  }
  return "";
}

// Calls the agent with `options`, loading it first if need be. A target that is no JVM, or would
// not take it well, is not signalled.
void call_agent(const Target& target, const std::string& options, bool stop_first = false) {
  require_agent_can_start(target);
  std::string agent = name_of_loaded_agent(target);
  std::optional<StagedAgent> staged;
  if (agent.empty()) {
    agent = require_agent(kJvmAgent);
    if (!can_reach(target, agent)) agent = staged.emplace(target).copy_from(agent);
  }
  if (stop_first) send_load_request(target, agent, "stop");
  if (staged) staged->set_may_yet_be_loaded(true);
  const std::string refusal = send_load_request(target, agent, options);
  if (staged) staged->set_may_yet_be_loaded(false);
  if (refusal.empty()) return;
  throw Error("cannot start the agent in " + target.label(), refusal + "\n" + cure_for(refusal));
}

// A JVM that an earlier recording started still has that recording's directory in JITDUMPDIR. The
// agent makes a directory's last part itself.
std::string with_usable_directory(const Target& target, const std::string& options) {
  const std::string directory = target.environment().get("JITDUMPDIR");
  const bool is_gone = directory.starts_with('/') && !contains(directory_name(directory), "%p") &&
                       access((target.root() + directory_name(directory)).c_str(), F_OK) != 0;
  return is_gone ? join({"dir=/tmp", options}, ",") : options;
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

// Only the target's user and root can open that directory. The wait is bounded, since the holder
// may have been stopped.
AttachTurn::AttachTurn(const Target& target)
    : locked_(open(target.proc("fd").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  constexpr double kPatienceSeconds = 30;
  const double deadline = now_seconds() + kPatienceSeconds;
  while (flock(locked_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         now_seconds() < deadline) {
    usleep(10'000);
  }
}

void require_agent_can_start(const Target& target) {
  if (is_jvm(target) && find_file(target.mapped_files(), kJvmAgent).empty()) {
    if (auto misfit = find_misfit(require_agent(kJvmAgent), target)) throw Error(*misfit);
  }
  require_attachable(target);
}

std::string start_agent(const Target& target, const std::string& options) {
  call_agent(target, with_usable_directory(target, options));
  std::string dump = agent_dump(target);
  if (dump.empty()) {
    throw Error(
        fmt::format("the agent in {} is writing a dump with format=oprofile", target.label()),
        fmt::format("Run `jitagent attach {} stop`, then try again.", target.pid()));
  }
  return dump;
}

std::string restart_agent(const Target& target, const std::string& options) {
  call_agent(target, with_usable_directory(target, options), /*stop_first=*/true);
  return agent_dump(target);
}

void stop_agent(const Target& target) {
  call_agent(target, "stop");
  if (!agent_dump(target).empty()) {
    throw Error(fmt::format("the agent in {} did not stop", target.label()), cure_for(""));
  }
}

std::string attach(const Target& target, const std::string& options) {
  const agent::Options parsed = parse_agent_options(options);
  await_jvm_startup(target);
  const SignalWatch signals;
  const AttachTurn turn(target);
  const std::string& label = target.label();
  if (parsed.stop) {
    if (is_jvm(target) && find_file(target.mapped_files(), kJvmAgent).empty()) {
      return fmt::format("The agent is not loaded in {}.", label);
    }
    stop_agent(target);
    return fmt::format("The agent in {} has stopped.", label);
  }
  if (const std::string dump = agent_dump(target); !dump.empty()) {
    return fmt::format("The agent in {} was writing {} already; nothing has changed.", label, dump);
  }
  // After these no dump is mapped.
  const bool is_oprofile =
      parsed.format == OP_FORMAT_DEFAULT
          ? lower_case(target.environment().get("OPAGENT_FORMAT")) == "oprofile"
          : parsed.format == OP_FORMAT_OPROFILE;
  if (is_oprofile || parsed.only_asks) {
    call_agent(target, options);
    return fmt::format("The agent is loaded in {}.", label);
  }
  return fmt::format("The agent in {} is writing {}", label, start_agent(target, options));
}

}  // namespace jitagent::record
