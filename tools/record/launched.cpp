// A command that we start. It is our child even when perf records: perf would change its
// environment, hide why it ended, and answer Ctrl-C by terminating it.

#include <fmt/core.h>

#include <cerrno>
#include <set>

#include "tools/base/error.h"
#include "tools/base/input_file.h"
#include "tools/record/agent_fit.h"
#include "tools/record/agents.h"
#include "tools/record/attach.h"
#include "tools/record/borrowed_dumps.h"
#include "tools/record/cpu_meter.h"
#include "tools/record/dotnet.h"
#include "tools/record/jvm.h"
#include "tools/record/renewal.h"
#include "tools/record/subject.h"

namespace jitagent::record {
namespace {

// Everything that can be seen beforehand of the options that the command's JVMs will get. Scripts
// take them from variables such as JAVA_OPTS.
std::string foreseeable_options(const Strings& command, const Environment& environment) {
  const auto read_file = [](const std::string& path) { return read_text_file(path).value_or(""); };
  Strings words = command;
  for (const std::string& assignment : environment.assignments()) {
    words.push_back(assignment.substr(assignment.find('=') + 1));
  }
  const std::string program = find_program(command[0]);
  std::string start(2, '\0');
  if (read(open_regular_file(program).get(), start.data(), 2) == 2 && start == "#!") {
    words.push_back(read_file(program));
  }
  return jvm_options_text(words, {}, read_file);
}

// The runtime that the command is, or else the one that it would most likely start.
std::string likely_program(const Strings& command, const std::string& name,
                           const std::string& in_home) {
  if (base_name(command[0]) == name) return find_program(command[0]);
  const std::string program = find_program(in_home);
  return program.empty() ? find_program(name) : program;
}

class LaunchedCommand : public Subject {
 public:
  LaunchedCommand(Strings command, const Surroundings& around)
      : command_(std::move(command)),
        around_(around),
        settings_(around.settings),
        // A script or an unknown program may start a JVM.
        stacks_(settings_.stacks.value_or(
            best_stacks({command_[0], real_path(find_program(command_[0]))})
                .value_or(best_jvm_stacks()))),
        dump_dir_(around.work.make_dump_dir()) {
    Environment environment = Environment::current();
    prepare_libopagent(environment, dump_dir_);
    prepare_for_jvms(environment);
    prepare_for_dotnet(environment);
    child_.emplace(command_, environment, around.signals);
  }

  sampler::Plan plan() override {
    sampler::Plan plan;
    plan.for_unwinding = stacks_ == Stacks::kUnwind;
    plan.pids = {child_->pid()};
    plan.starts_at_exec = true;
    plan.command_line = command_;
    plan.command_line.insert(plan.command_line.begin(), {"jitagent", "record", "--"});
    return plan;
  }

  void begin() override { exec_error_ = child_->start(); }

  bool keep_watch() override {
    if (exec_error_ != 0 || child_->has_ended()) return false;
    if (attaches_late_) attach_to_new_jvms();
    return true;
  }

  bool needs_close_watch() const override { return attaches_late_; }

  void before_next_piece(const std::vector<pid_t>& pids) override {
    keeper_.tidy(dump_dir_, pids, settings_);
  }

  bool on_signal(const SignalWatch::Signal& signal) override {
    if (!signal.from_terminal) child_->send(signal.number);
    return false;
  }

  RecordResult end(bool /*by_perf*/) override {
    if (exec_error_ != 0) {
      print_error(Error::from_errno(exec_error_, "cannot run " + command_[0]));
      return {.exists = false, .exit_status = exec_error_ == ENOENT ? 127 : 126};
    }
    if (!child_->has_ended() && !settings_.quiet) {
      print_note("sampling has ended; the profile is written when the command ends");
    }
    while (!child_->has_ended()) {
      if (const auto signal = around_.signals.next({})) on_signal(*signal);
    }
    stop_surviving_agents();
    if (child_->exit_status() != 0 && has_agent_flag_) warn_if_agent_was_refused();
    return {.exit_status = child_->exit_status()};
  }

 private:
  void prepare_for_jvms(Environment& environment) {
    const bool is_java = base_name(command_[0]) == "java";
    const std::string agent = is_java ? require_agent(kJvmAgent) : find_agent(kJvmAgent);
    if (agent.empty()) return;
    const std::optional<Error> misfit = find_misfit(
        agent, likely_program(command_, "java", environment.get("JAVA_HOME") + "/bin/java"));
    if (misfit && is_java) {
      return print_warning(fmt::format("Java code will have no names: {}", misfit->what()),
                           misfit->cure());
    }
    const std::string frame_pointers =
        stacks_ == Stacks::kFramePointers ? "-XX:+PreserveFramePointer" : "";
    const std::string flags = join({agent_flag(agent, agent_options()), frame_pointers}, " ");
    const std::string_view archive = find_archive_flag(foreseeable_options(command_, environment));
    if (!archive.empty()) {
      late_reason_ = fmt::format("a JVM does not start with both {} and an agent", archive);
    } else if (!misfit && !settings_.late_attach) {
      has_agent_flag_ = add_jvm_flags(environment, flags);
      if (has_agent_flag_) return;
      late_reason_ = "JAVA_TOOL_OPTIONS and _JAVA_OPTIONS have no room left that JDK 8 would read";
    }
    attaches_late_ = true;
    if (!frame_pointers.empty()) add_jvm_flags(environment, frame_pointers);
    if (is_java) explain_late_attach();
  }

  void prepare_for_dotnet(Environment& environment) const {
    const std::string agent = find_agent(kClrAgent);
    const std::string dotnet =
        likely_program(command_, "dotnet", environment.get("DOTNET_ROOT") + "/dotnet");
    std::optional<Error> obstacle = find_misfit(agent, dotnet);
    if (agent.empty()) obstacle = Error(fmt::format("{} is not installed", kClrAgent));
    if (const std::string why = dotnet_obstacle(environment); !why.empty()) obstacle = Error(why);
    if (!obstacle) return prepare_dotnet(environment, agent, settings_.agent_options);
    use_builtin_dotnet_dump(environment, dump_dir_);
    if (base_name(command_[0]) != "dotnet") return;
    print_warning(
        fmt::format("{}, so .NET's own dump is used, which has no source lines", obstacle->what()),
        obstacle->cure());
  }

  // What only perf reads is of use only in a recording that is kept.
  std::string agent_options() const {
    return jvm_agent_options(
        join({settings_.keep ? "" : "perf=off", settings_.agent_options}, ","));
  }

  void explain_late_attach() {
    if (late_reason_.empty()) return;
    print_warning(
        std::exchange(late_reason_, "") + ", so the agent is attached once it has started",
        "Java code that runs before that, for about a tenth of a second, has no names.");
  }

  void attach_to_new_jvms() {
    std::vector<pid_t> pids = descendants_of(child_->pid());
    pids.push_back(child_->pid());
    for (const pid_t pid : pids) {
      if (seen_jvms_.contains(pid)) continue;
      try {
        const Target target(pid);
        if (!is_jvm(target) || is_starting(target)) continue;
        seen_jvms_.insert(pid);
        explain_late_attach();
        const AttachTurn turn(target);
        if (agent_dump(target).empty()) start_agent(target, agent_options());
      } catch (const Error& error) {
        if (!seen_jvms_.contains(pid) || is_exiting(pid)) continue;
        print_warning(fmt::format("Java code will have no names: {}", error.what()), error.cure());
      }
    }
  }

  // A daemon that the command left behind would go on filling a dump that nobody reads.
  void stop_surviving_agents() const {
    for (const std::string& name : list_directory(dump_dir_)) {
      const pid_t pid = pid_in_name(name, "jitted-", "").value_or(0);
      if (is_exiting(pid)) continue;
      try {
        stop_unused_agent(Target(pid), dump_dir_);
      } catch (const Error& error) {
        if (is_exiting(pid)) continue;
        print_warning(
            fmt::format("the agent is still recording in a JVM that the command left "
                        "behind: {}",
                        error.what()));
      }
    }
  }

  // A script can give a JVM flags that we did not foresee.
  void warn_if_agent_was_refused() const {
    constexpr size_t kStartOfRecording = size_t{16} << 20;
    if (!list_directory(dump_dir_).empty() || !open_regular_file(around_.work.perf_data())) return;
    const InputFile recording = InputFile::open_regular(around_.work.perf_data());
    if (!contains(as_text(recording.bytes()).substr(0, kStartOfRecording), "/libjvm.so")) return;
    print_warning("the command failed, and a JVM in it never started the agent",
                  "A JVM that writes a class-data archive refuses to start with one. If that is "
                  "what happened, record with --late-attach.");
  }

  Strings command_;
  Surroundings around_;
  const Settings& settings_;
  Stacks stacks_;
  std::string dump_dir_;
  bool has_agent_flag_ = false;
  bool attaches_late_ = false;
  std::string late_reason_;  // until the user has been told
  std::set<pid_t> seen_jvms_;
  DumpDirectoryKeeper keeper_;
  std::optional<Child> child_;
  int exec_error_ = 0;
};

}  // namespace

std::unique_ptr<Subject> prepare_command(const Strings& command, const Surroundings& around) {
  return std::make_unique<LaunchedCommand>(command, around);
}

}  // namespace jitagent::record
