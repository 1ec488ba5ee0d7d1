#include "tools/record/record.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/jitdump/dump.h"
#include "tools/record/agents.h"
#include "tools/record/attach.h"
#include "tools/record/jvm.h"
#include "tools/record/perf.h"

namespace jitagent::record {
namespace {

#ifdef __x86_64__
constexpr bool kAgentWritesUnwindTables = true;
#else
constexpr bool kAgentWritesUnwindTables = false;
#endif

std::optional<double> deadline_of(const Settings& settings) {
  if (!settings.seconds) return {};
  return now_seconds() + *settings.seconds;
}

bool has_passed(std::optional<double> deadline) {
  return deadline && now_seconds() >= *deadline;
}

// Returns whether all went well.
bool stop_perf(Perf& perf) {
  const std::optional<Error> failure = perf.stop();
  if (failure) print_warning(failure->what(), failure->cure());
  return !failure;
}

Environment environment_for(std::string_view program, const Settings& settings, Stacks stacks,
                            const WorkDir& work) {
  Environment environment = Environment::current();
  const std::string dumps = work.make_dump_dir();
  prepare_libopagent(environment, dumps);
  // Scripts and build tools start runtimes too, so every command is prepared for both.
  const std::string agent = program == "java" ? require_agent(kJvmAgent) : find_agent(kJvmAgent);
  if (!agent.empty()) prepare_jvms(environment, agent, stacks, settings.agent_options);
  const std::string obstacle =
      prepare_dotnet(environment, find_agent(kClrAgent), dumps, settings.agent_options);
  if (!obstacle.empty() && program == "dotnet") {
    print_warning(obstacle + ", so .NET's own dump is used, which has no source lines");
  }
  return environment;
}

Stacks stacks_for(const Target& target, const Settings& settings) {
  if (!is_jvm(target) || keeps_frame_pointers(target)) {
    return settings.stacks.value_or(Stacks::kFramePointers);
  }
  const Stacks stacks =
      settings.stacks.value_or(kAgentWritesUnwindTables ? Stacks::kUnwind : Stacks::kFramePointers);
  if (stacks == Stacks::kFramePointers) {
    print_warning(target.label() + " keeps no frame pointers, so its Java stacks will be broken",
                  "Start it with -XX:+PreserveFramePointer, or on x86-64 use --stacks unwind.");
  }
  return stacks;
}

bool lacks_unwinding_tables(const FileDescriptor& file) {
  try {
    const jitdump::Dump dump(InputFile::open_regular(proc_path(file)));
    return std::none_of(dump.bodies().begin(), dump.bodies().end(),
                        [](const jitdump::Body& code) { return code.unwinding_offset != 0; });
  } catch (const Error&) {
    return false;  // the report will say what is wrong with it
  }
}

// The dump of a running process, for the time of one recording.
class BorrowedDump {
 public:
  BorrowedDump(const Target& target, const Settings& settings, Stacks stacks,
               const SignalWatch& signals)
      : target_(target), signals_(signals), keep_(settings.keep) {
    path_ = current_dump(target);
    if (path_.empty()) {
      path_ = start_agent(target, jvm_agent_options(stacks, settings.agent_options), signals);
      must_stop_ = is_ours_ = true;
    } else if (!settings.agent_options.empty()) {
      print_warning("the agent is recording already, so it keeps the options that it has");
    }
    // Held open, since a container's files go with it.
    file_ = target.open(path_, O_RDONLY);
    if (is_ours_ || !is_jvm(target)) return;
    const std::string start_afresh =
        fmt::format("Run `jitagent attach {} stop`, then record again.", target.pid());
    if (!file_) {
      print_warning(fmt::format("cannot open {}, so Java code will have no names", path_),
                    start_afresh);
    } else if (stacks == Stacks::kUnwind && lacks_unwinding_tables(file_)) {
      print_warning("the agent was started without unwind=on, so Java stacks will be short",
                    start_afresh);
    }
  }
  BorrowedDump(const BorrowedDump&) = delete;
  BorrowedDump& operator=(const BorrowedDump&) = delete;

  // After a failure, too, the target is left as it was found.
  ~BorrowedDump() {
    stop_agent();
    if (is_ours_ && !keep_) remove();
  }

  // Returns whether all went well.
  bool finish(const WorkDir& work) {
    const bool stopped = stop_agent();
    const bool stays =
        target_.shares_our_files() && access(path_.c_str(), R_OK) == 0 && (keep_ || !is_ours_);
    if (stays || !file_) return stopped;
    const std::string copy = work.path() + "/" + std::string(base_name(path_));
    try {
      const FileDescriptor to(open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (!to) throw Error::from_errno(errno, "cannot create " + copy);
      copy_contents(file_, to, "cannot copy " + path_);
      return stopped;
    } catch (const Error& error) {
      unlink(copy.c_str());
      keep_ = true;
      print_warning(error.what(), fmt::format("The dump stays at {}.", path_));
      return false;
    }
  }

 private:
  bool stop_agent() {
    if (!std::exchange(must_stop_, false) || agent_dump(target_) != path_) return true;
    try {
      call_agent(target_, "stop", signals_);
    } catch (const std::exception& error) {
      if (agent_dump(target_) != path_) return true;  // the JVM has ended meanwhile
      keep_ = true;
      print_warning(fmt::format("the agent is still recording: {}", error.what()),
                    fmt::format("Stop it with: jitagent attach {} stop", target_.pid()));
      return false;
    }
    return true;
  }

  void remove() const {
    const std::string directory = directory_name(path_);
    const FileDescriptor inner = target_.open(directory, O_PATH | O_DIRECTORY);
    const FileDescriptor outer = target_.open(directory_name(directory), O_PATH | O_DIRECTORY);
    unlinkat(inner.get(), std::string(base_name(path_)).c_str(), 0);
    unlinkat(outer.get(), std::string(base_name(directory)).c_str(), AT_REMOVEDIR);
  }

  const Target& target_;
  const SignalWatch& signals_;
  std::string path_;
  FileDescriptor file_;
  bool keep_;
  bool is_ours_ = false;  // we made the agent start it
  bool must_stop_ = false;
};

}  // namespace

// The command is our child, not perf's: perf would change its environment, hide why it ended, and
// answer Ctrl-C by terminating it.
RecordResult record_command(const Strings& command, const Settings& settings, const WorkDir& work) {
  SignalWatch signals;
  Perf perf(settings, signals);
  const Stacks stacks = settings.stacks.value_or(Stacks::kFramePointers);
  Child child(command, environment_for(base_name(command[0]), settings, stacks, work), signals);
  perf.start(child.pid(), stacks, work.perf_data());
  if (const int error_number = child.start()) {
    print_error(Error::from_errno(error_number, "cannot run " + command[0]));
    return {.exists = false, .exit_status = error_number == ENOENT ? 127 : 126};
  }

  const auto pass_on_a_signal = [&](std::optional<double> deadline) {
    const auto signal = signals.next(deadline);
    if (signal && !signal->from_terminal) child.send(signal->number);
  };
  const std::optional<double> deadline = deadline_of(settings);
  while (!child.has_ended() && !perf.has_ended() && !has_passed(deadline))
    pass_on_a_signal(deadline);
  const bool is_early = has_passed(deadline);
  const bool is_whole = stop_perf(perf);
  if ((is_early || !is_whole) && !child.has_ended() && !settings.quiet) {
    print_note("sampling has ended; the profile is written when the command ends");
  }
  while (!child.has_ended()) pass_on_a_signal({});
  return {.is_whole = is_whole, .exit_status = child.exit_status()};
}

RecordResult record_process(const Target& target, const Settings& settings, const WorkDir& work) {
  await_jvm_startup(target);
  SignalWatch signals;
  Perf perf(settings, signals);
  const Stacks stacks = stacks_for(target, settings);
  BorrowedDump dump(target, settings, stacks, signals);
  perf.start(target.pid(), stacks, work.perf_data());
  const std::optional<double> deadline = deadline_of(settings);
  if (!settings.quiet) {
    print_note(fmt::format("recording {} with --stacks {}{}; Ctrl-C ends it", target.label(),
                           stacks == Stacks::kUnwind ? "unwind" : "fp",
                           deadline ? fmt::format(" for {:g} s", *settings.seconds) : ""));
  }

  while (!perf.has_ended() && target.is_alive() && !has_passed(deadline)) {
    // perf outlasts a target whose children live on.
    const double next_look = now_seconds() + 1;
    if (signals.next(std::min(deadline.value_or(next_look), next_look))) break;
  }
  const bool perf_succeeded = stop_perf(perf);
  return {.is_whole = dump.finish(work) && perf_succeeded};
}

}  // namespace jitagent::record
