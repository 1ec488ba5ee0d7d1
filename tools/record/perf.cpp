#include "tools/record/perf.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

namespace jitagent::record {
namespace {

constexpr uint64_t kUnwindBufferBytes = uint64_t{4} << 20;

bool has_option(const Strings& arguments, std::string_view letter, std::string_view name) {
  return std::any_of(arguments.begin(), arguments.end(), [&](std::string_view argument) {
    return argument.starts_with(letter) || argument.substr(0, argument.find('=')) == name;
  });
}

}  // namespace

Strings perf_record_arguments(const Settings& settings, const Sampling& sampling,
                              const sampler::Plan& plan) {
  const Strings& extra = settings.perf_arguments;
  const bool unwind = plan.for_unwinding;
  Strings arguments = {
      "--clockid=monotonic",  // the dumps' clock
      "--no-buildid-cache",   // no copies of binaries in ~/.debug
      "--no-bpf-event",       // watching for those delays perf's exit by a second
      "--proc-map-timeout=10000",
  };
  Strings pids;
  for (const pid_t pid : plan.pids) pids.push_back(std::to_string(pid));
  if (!has_option(extra, "-a", "--all-cpus")) arguments.push_back("--pid=" + join(pids, ","));
  if (!settings.event.empty() || !has_option(extra, "-e", "--event")) {
    arguments.push_back("--event=" +
                        (settings.event.empty() ? default_event(sampling) : settings.event));
  }
  if (settings.frequency || !has_option(extra, "-c", "--count")) {
    arguments.push_back(fmt::format("--freq={}", plan.frequency_hz));
  }
  arguments.emplace_back(unwind ? "--call-graph=dwarf,32768" : "--call-graph=fp");
  // Recent kernels refuse a request for their own frames even on an event that excludes them.
  if (!sampling.kernel_code) arguments.emplace_back("--user-callchains");
  if (unwind) {
    // perf 6.1's inject overlooks the dumps in a compressed recording.
    if (!settings.keep) arguments.emplace_back("--compression-level=1");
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
  std::string program = find_program(name.empty() ? "perf" : name);
  if (!program.empty()) return program;
  throw Error(fmt::format("cannot find the program '{}'", name.empty() ? "perf" : name),
              kHowToGetPerf);
}

Perf::Perf(Settings settings, const Sampling& sampling, const SignalWatch& signals)
    : settings_(std::move(settings)),
      sampling_(sampling),
      signals_(signals),
      program_(require_perf(settings_.perf)) {
  if (settings_.every) {
    throw UsageError("perf cannot record in intervals without gaps",
                     "Leave out --perf and --perf-arg, and use -e cpu-clock.");
  }
  if (has_option(settings_.perf_arguments, "-o", "--output")) {
    throw UsageError("perf's output file cannot be chosen", "Use --keep to get perf.data.");
  }
}

Perf::~Perf() {
  lifeline_ = FileDescriptor();
  if (child_) child_->has_ended(5);
}

// perf may be allowed more than we are. Its file does not tell: on Ubuntu that is a script, and
// the capabilities are on another. So it is asked for the kernel's code first in any case.
void Perf::start(sampler::Plan plan, const std::string& output) {
  Sampling sampling = sampling_;
  for (const bool kernel_code : {true, false}) {
    sampling.kernel_code = kernel_code;
    Strings command = perf_record_arguments(settings_, sampling, plan);
    command.insert(command.begin(), {program_, "record", "--output=" + output});
    do {
      if (try_start(command)) return;
    } while (drop_refused_argument(command, messages_->text()));
    if (sampling_.kernel_code) break;
  }
  if (sampling_.error_number != 0) throw explain_refusal(sampling_);
  const std::string complaint = messages_->text();
  throw Error("perf could not start recording", complaint.substr(0, complaint.find(" Usage:")));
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
  // When the target goes first, perf terminates cat, finishes the file, and passes that signal on.
  const int status = child_->exit_status();
  if (status == 0 || status == 128 + SIGTERM) {
    for (const std::string& line : split(messages_->text(), "\n")) {
      const bool is_progress = line.starts_with("[ perf record:");
      if (settings_.verbose || !is_progress) print_note("perf: " + line);
    }
    return {};
  }
  return Error(fmt::format("perf failed with status {}, so the profile may be short", status),
               messages_->text());
}

}  // namespace jitagent::record
