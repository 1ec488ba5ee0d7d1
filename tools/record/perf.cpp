#include "tools/record/perf.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>

#include "tools/base/proc.h"

namespace jitagent::record {
namespace {

// Off the round numbers, so that samples do not keep step with the program's timers.
constexpr uint32_t kFramePointerFrequency = 999;
constexpr uint32_t kUnwindFrequency = 199;  // each sample carries 32 KiB of stack
constexpr uint64_t kUnwindBufferBytes = uint64_t{4} << 20;

bool has_option(const Strings& arguments, std::string_view letter, std::string_view name) {
  return std::any_of(arguments.begin(), arguments.end(), [&](std::string_view argument) {
    return argument.starts_with(letter) || argument.substr(0, argument.find('=')) == name;
  });
}

// Such a perf may do what the kernel refuses us.
bool is_privileged(const std::string& program) {
  struct stat status {};
  return getxattr(program.c_str(), "security.capability", nullptr, 0) > 0 ||
         (stat(program.c_str(), &status) == 0 && (status.st_mode & S_ISUID) != 0);
}

}  // namespace

Strings perf_record_arguments(const Settings& settings, const Sampling& sampling, Stacks stacks,
                              pid_t pid) {
  const Strings& extra = settings.perf_arguments;
  const bool unwind = stacks == Stacks::kUnwind;
  Strings arguments = {
      "--clockid=monotonic",  // the dumps' clock
      "--no-buildid-cache",   // no copies of binaries in ~/.debug
      "--no-bpf-event",       // watching for those delays perf's exit by a second
      "--proc-map-timeout=10000",
  };
  if (!has_option(extra, "-a", "--all-cpus")) arguments.push_back(fmt::format("--pid={}", pid));
  if (!settings.event.empty() || !has_option(extra, "-e", "--event")) {
    arguments.push_back("--event=" +
                        (settings.event.empty() ? default_event(sampling) : settings.event));
  }
  if (settings.frequency || !has_option(extra, "-c", "--count")) {
    const uint32_t usual = unwind ? kUnwindFrequency : kFramePointerFrequency;
    arguments.push_back(fmt::format("--freq={}", settings.frequency.value_or(usual)));
  }
  arguments.emplace_back(unwind ? "--call-graph=dwarf,32768" : "--call-graph=fp");
  // Recent kernels refuse a request for their own frames even on an event that excludes them.
  if (!sampling.kernel_code) arguments.emplace_back("--user-callchains");
  if (unwind) {
    arguments.emplace_back("--compression-level=1");
    arguments.push_back(
        fmt::format("--mmap-pages={}", lockable_pages(kUnwindBufferBytes / getpagesize())));
  }
  arguments.insert(arguments.end(), extra.begin(), extra.end());
  return arguments;
}

// A perf before 5.3 lacks some of these, one built without zstd cannot compress, and another perf
// of this user may hold the memory that we counted on.
bool drop_refused_argument(Strings& arguments, std::string_view complaint) {
  const auto drop = [&](const std::string& name) {
    return std::erase_if(arguments, [&](auto& word) { return word.starts_with("--" + name); }) > 0;
  };
  for (const std::string name : {"no-bpf-event", "user-callchains", "compression-level"}) {
    if (contains(complaint, "unknown option `" + name)) return drop(name);
  }
  return contains(complaint, "error mapping pages") && drop("mmap-pages");
}

std::string require_perf(const std::string& name) {
  std::string program = find_program(name);
  if (!program.empty()) return program;
  throw Error(fmt::format("cannot find the program '{}'", name),
              "Install perf, or name it with --perf.\n"
              "Debian: sudo apt-get install linux-perf\n"
              "Ubuntu: sudo apt-get install linux-tools-$(uname -r)\n"
              "Fedora: sudo dnf install perf");
}

Perf::Perf(Settings settings, const SignalWatch& signals)
    : settings_(std::move(settings)), signals_(signals), program_(require_perf(settings_.perf)) {
  if (has_option(settings_.perf_arguments, "-o", "--output")) {
    throw UsageError("perf's output file cannot be chosen", "Use --keep to get perf.data.");
  }
  sampling_ = probe_sampling();
  if (is_privileged(program_)) {
    sampling_.kernel_code = true;
  } else if (sampling_.error_number != 0) {
    throw explain_refusal(sampling_);
  }
  const auto limit = kernel_setting("perf_event_max_sample_rate");
  if (settings_.frequency && limit && *settings_.frequency > *limit) {
    print_warning(fmt::format("the kernel allows only {} samples a second", *limit),
                  fmt::format("For more: sudo sysctl kernel.perf_event_max_sample_rate={}",
                              *settings_.frequency));
    settings_.frequency = *limit;
  }
}

Perf::~Perf() {
  lifeline_ = FileDescriptor();
  if (child_) child_->has_ended(5);
}

void Perf::start(pid_t pid, Stacks stacks, const std::string& output) {
  Strings command = perf_record_arguments(settings_, sampling_, stacks, pid);
  command.insert(command.begin(), {program_, "record", "--output=" + output});
  while (!try_start(command)) {
    const std::string complaint = messages_->text();
    if (drop_refused_argument(command, complaint)) continue;
    throw Error("perf could not start recording", complaint.substr(0, complaint.find(" Usage:")));
  }
}

// Beside its target, perf runs a command of its own once its events are on, and records until that
// ends. Ours is cat: its echo says that perf is ready, and the end of its input stops perf, even
// when we are killed. Unlike --control, this works with every perf.
bool Perf::try_start(Strings command) {
  command.insert(command.end(), {"--", access("/bin/cat", X_OK) == 0 ? "/bin/cat" : "cat"});
  if (settings_.verbose) print_note(join(command, " "));
  Pipe input;
  Pipe echo;
  if (write(input.writing.get(), "", 1) != 1) throw Error::from_errno(errno, "cannot start perf");
  messages_.emplace();
  child_.emplace(command, Environment::current(), signals_,
                 Child::Streams{input.reading.get(), echo.writing.get(), messages_->fd()});
  lifeline_ = std::move(input.writing);
  close(echo.writing.release());
  if (const int error = child_->start()) throw Error::from_errno(error, "cannot run " + program_);
  for (char byte = 0; read(echo.reading.get(), &byte, 1) == 1;) {
    if (byte == 0) return true;
  }
  child_->has_ended(5);
  return false;
}

std::optional<Error> Perf::stop() {
  lifeline_ = FileDescriptor();
  // A perf before 5.8 can sleep through the end of its command.
  while (!child_->has_ended(1)) child_->send(SIGCHLD);
  if (settings_.verbose) {
    for (const std::string& line : split(messages_->text(), "\n")) print_note("perf: " + line);
  }
  // When the target goes first, perf terminates cat, finishes the file, and passes that signal on.
  const int status = child_->exit_status();
  if (status == 0 || status == 128 + SIGTERM) return {};
  return Error(fmt::format("perf failed with status {}, so the recording may be short", status),
               messages_->text());
}

}  // namespace jitagent::record
