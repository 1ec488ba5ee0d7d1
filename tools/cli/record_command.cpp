#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "tools/base/error.h"
#include "tools/base/output_file.h"
#include "tools/cli/commands.h"
#include "tools/export/export.h"
#include "tools/record/find_jvm.h"
#include "tools/record/intervals.h"
#include "tools/record/keep.h"
#include "tools/report/report.h"

namespace jitagent::cli {
namespace {

struct Output {
  std::string path;
  exporter::Format format;
};

bool is_pid(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos &&
         record::find_program(word).empty();
}

// async-profiler's users know these as events.
void refuse_other_kinds_of_profile(const std::string& event) {
  const std::string name = lower_case(trimmed(event));
  if (name == "wall") throw UsageError("wall is no event", "For wall-clock time, write: --wall");
  if (name == "lock") {
    throw UsageError("jitagent makes no profile of locks",
                     "To see where threads wait, for locks too, write: --wall");
  }
  if (name == "alloc" || name == "nativemem") {
    throw UsageError("jitagent makes no profile of allocations",
                     "Java Flight Recorder and async-profiler do.");
  }
  if (name == "itimer" || name == "ctimer") {
    throw UsageError(fmt::format("there is no event {}", name),
                     "For CPU time, write: -e cpu-clock");
  }
}

// A failure is reported here, so that it costs neither the other outputs nor the recording.
template <typename Step>
bool attempt(const Step& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    print_error(error);
  } catch (const std::exception& error) {
    print_error(Error(error.what()));
  }
  return false;
}

class RecordCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Profile a command or a running JVM, and write a flame graph\n"
        "Runs and samples COMMAND, with the agents in every JVM and .NET runtime that it starts. "
        "With -p, attaches to a running JVM instead, and stops the agent again afterwards. Then "
        "writes the profile, and prints the top of the report on standard error.\n"
        "The command's input, output and exit status pass through. Ctrl-C still yields a profile.");
    app.add_option("-o,--output", paths_,
                   fmt::format("Where to write (default: profile.html); may be repeated. The "
                               "extension chooses: {}",
                               exporter::known_extensions()))
        ->type_name("FILE");
    app.add_option("-p,--pid", processes_,
                   "Record this running process, or the JVM with this main class or jar; may be "
                   "repeated")
        ->type_name("PID|NAME");
    app.add_option("-d,--duration", settings_.seconds, "Stop sampling after this time")
        ->type_name("TIME")
        ->transform(as_seconds());
    app.add_option(
           "-F,--frequency", settings_.frequency,
           "Samples a second for each thread, or max (default: 199; 999 with frame pointers)")
        ->type_name("HZ")
        ->transform(as_frequency());
    app.add_option("--every", settings_.every,
                   "Write a profile for each interval of this length, until stopped. In FILE, %t "
                   "is its start and %n its number")
        ->type_name("TIME")
        ->transform(as_seconds());
    app.add_option("-e,--event", settings_.event,
                   "What to sample (default: cycles where they are counted, else cpu-clock)")
        ->type_name("EVENT");
    app.add_flag("--wall", settings_.wall, "Also sample threads while they wait");
    app.add_option_function<std::string>(
           "--stacks",
           [this](const std::string& text) {
             settings_.stacks =
                 text == "fp" ? record::Stacks::kFramePointers : record::Stacks::kUnwind;
           },
           "Unwind copies of the stack, or follow frame pointers (default: unwind, unless the "
           "runtime's frame pointers serve as well)")
        ->type_name("MODE")
        ->check(one_of({"fp", "unwind"}));
    app.add_option("--agent-options", settings_.agent_options,
                   "Options for the agents, such as lines=off")
        ->type_name("LIST");
    app.add_flag("--late-attach", settings_.late_attach,
                 "Attach to each of COMMAND's JVMs once it has started, instead of giving it the "
                 "agent in JAVA_TOOL_OPTIONS");
    app.add_option("--perf-arg", settings_.perf_arguments,
                   "Sample with perf record, and give it this argument; may be repeated")
        ->type_name("WORD");
    app.add_option("--perf", settings_.perf, "Sample with this perf (default: sample without perf)")
        ->type_name("PROGRAM");
    app.add_option(
           "--source-path", export_options_.source_paths,
           "For the Firefox Profiler, embed source from this directory, jar or src.zip; may "
           "be repeated")
        ->type_name("PATH");
    app.add_option("-n,--limit", rows_, "Rows of the report, or 0 for none (default: 15)")
        ->type_name("ROWS")
        ->transform(as_whole_number(SIZE_MAX));
    app.add_flag("--keep", settings_.keep,
                 "Keep a directory with perf.data and all that it needs, and say where");
    app.add_flag("-q,--quiet", settings_.quiet, "Print only warnings and errors");
    app.add_flag("-v,--verbose", settings_.verbose, "Say how the samples are taken");
    add_trailing_command(app, command_);
    add_example(app, "jitagent record -- java -jar app.jar", "A flame graph in profile.html");
    add_example(app, "jitagent record -o app.json.gz -- dotnet app.dll",
                "For the Firefox Profiler");
    add_example(app, "jitagent record -p 4711 -d 30", "Half a minute of a running JVM");
    add_example(app, "jitagent record -p 4711 -d 30 --wall", "Where do its threads wait?");
    add_example(app, "jitagent record -p app.jar -d 2m --keep",
                "A JVM by its jar, keeping the recording");
    add_example(app, "jitagent record -p 4711 --every 60s -o 'app-%t.pb.gz'",
                "Stay on, with a pprof file for each minute");
  }

  int run() override {
    check_arguments();
    targets_ = record::find_targets(processes_);
    record::WorkDir work(record::choose_dump_parent(record::Environment::current()));
    const record::RecordResult recording = sample(work);
    if (!recording.exists) return recording.exit_status;

    // A closed standard error must cost neither the profile nor the command's status.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    if (!settings_.every) work.announce_if_interrupted();
    std::optional<profile::Profile> profile;
    bool succeeded =
        attempt([&] { profile = load(last_.recording); }) && write_outputs(*profile, last_);
    succeeded &= recording.is_whole;
    if (!settings_.every && (settings_.keep || !succeeded || has_other_events_)) {
      work.keep();
      if (profile) succeeded &= attempt([&] { make_self_contained(work, *profile, targets_); });
      print_note(work.where_kept());
    }
    if (recording.exit_status != 0) return recording.exit_status;
    return succeeded ? kExitSuccess : kExitFailure;
  }

 private:
  void check_subject() const {
    const bool has_process = !split(join(processes_, ","), ", \t\n").empty();
    if (command_.empty() && !has_process) {
      throw UsageError("name a command after --, or a process with -p");
    }
    if (!command_.empty() && is_pid(command_[0])) {
      throw UsageError(fmt::format("{} is not a command", command_[0]),
                       fmt::format("To record that process, write: -p {}", command_[0]));
    }
    if (!command_.empty() && !processes_.empty()) {
      throw UsageError("name either a command or a process, not both",
                       "To record a process for some time, write: -p PID -d 30s");
    }
    if (has_process && settings_.late_attach) {
      throw UsageError("--late-attach is for a command", "-p always attaches, so leave it out.");
    }
  }

  void check_wall() {
    if (settings_.event.empty()) settings_.event = "cpu-clock";
    const auto event = sampler::parse_event(settings_.event);
    if (!event || !contains(event->name, "-clock")) {
      throw UsageError("--wall measures time, and cannot count " + settings_.event,
                       "Leave out -e.");
    }
    if (!settings_.perf.empty() || !settings_.perf_arguments.empty()) {
      throw UsageError("perf cannot sample for --wall", "Leave out --perf and --perf-arg.");
    }
  }

  void check_arguments() {
    check_subject();
    refuse_other_kinds_of_profile(settings_.event);
    if (settings_.wall) check_wall();
    if (settings_.frequency == 0U) throw UsageError("--frequency must be above 0");
    if (settings_.seconds == 0.0) throw UsageError("--duration must be above 0");
    if (settings_.every) check_intervals();
    if (paths_.empty()) paths_.push_back(exporter::default_path(exporter::Format::kHtml));
    for (const std::string& path : paths_) {
      const std::optional<exporter::Format> format = exporter::format_for_path(path);
      if (!format) {
        throw UsageError(fmt::format("cannot tell a format from the name '{}'", path),
                         fmt::format("End it in {}.", exporter::known_extensions()));
      }
      exporter::check_output(*format, settings_.every ? record::name_for(path, {}) : path,
                             export_options_);
      outputs_.push_back({path, *format});
    }
    const auto is_firefox = [](auto& output) {
      return output.format == exporter::Format::kFirefox;
    };
    if (!export_options_.source_paths.empty() &&
        std::none_of(outputs_.begin(), outputs_.end(), is_firefox)) {
      throw UsageError("--source-path is for the firefox format", "Add: -o profile.json.gz");
    }
  }

  void check_intervals() {
    if (*settings_.every < 1) throw UsageError("--every must be at least 1s");
    if (settings_.keep) {
      throw UsageError("--every keeps no recordings, since they would fill the disk",
                       "Leave out --keep, or record once with -d.");
    }
    if (paths_.empty()) paths_.emplace_back("profile-%t.html");
    for (const std::string& path : paths_) {
      if (record::name_for(path, {"", 0, 1}) != record::name_for(path, {"", 1, 2})) continue;
      throw UsageError(fmt::format("each interval would overwrite {}", path),
                       "Put %t or %n in the name, as in: -o 'app-%t.pb.gz'");
    }
  }

  // Writes the profiles of all intervals but the last.
  record::RecordResult sample(const record::WorkDir& work) {
    record::Session session(command_, targets_, settings_, work, symbols_);
    last_.recording = work.perf_data();
    if (!settings_.every) {
      session.run_until();
      return session.finish();
    }
    bool succeeded = true;
    record::Intervals intervals(session, work, *settings_.every);
    while (const std::optional<record::Interval> interval = intervals.next()) {
      succeeded &=
          attempt([&] { succeeded &= write_outputs(load(interval->recording), *interval); });
    }
    last_ = intervals.current();
    record::RecordResult result = session.finish();
    result.is_whole &= succeeded && !intervals.has_failed();
    return result;
  }

  profile::Profile load(const std::string& recording) {
    attribute::LoadOptions options;
    options.input = recording;
    options.recorder = attribute::Recorder::kJitagent;
    options.symbol_cache = &symbols_.cache();
    // perf's own command line does not name the program, which is our child.
    if (targets_.empty()) options.command_line = "jitagent record -- " + join(command_, " ");
    if (targets_.size() == 1 && !targets_[0].shares_our_files()) options.symfs = targets_[0].root();
    std::vector<exporter::Format> formats;
    formats.reserve(outputs_.size());
    for (const Output& output : outputs_) formats.push_back(output.format);
    exporter::prepare_load(formats, options);
    return attribute::load(options);
  }

  // Returns false if an output failed. An idle or very short run is no failure.
  bool write_outputs(const profile::Profile& profile, const record::Interval& interval) {
    if (settings_.every) {
      print_new_warnings(profile);
    } else {
      summarise(profile);
    }
    has_other_events_ = exporter::warn_of_other_events(profile, {});
    bool succeeded = true;
    for (const Output& output : outputs_) {
      if (profile.samples.empty() && !settings_.every) {
        const bool exists = access(output.path.c_str(), F_OK) == 0;
        print_warning(output.path + (exists ? " was left as it was" : " was not written"));
        continue;
      }
      const std::string path =
          settings_.every ? record::name_for(output.path, interval) : output.path;
      succeeded &= attempt([&] {
        exporter::write_profile(profile, output.format, path, export_options_);
        if (settings_.quiet) return;
        const std::string hint = exporter::viewing_hint(output.format, path);
        print_note(interval.number == 1 ? fmt::format("wrote {}. {}", path, hint)
                                        : "wrote " + path);
      });
    }
    return succeeded;
  }

  // Each interval's own file holds all of its warnings. An idle interval needs none.
  void print_new_warnings(const profile::Profile& profile) {
    if (profile.samples.empty()) return;
    for (const profile::Warning& warning : profile.diagnosis.warnings) {
      if (printed_warnings_.insert(warning.code).second) print_warning(warning.text, warning.cure);
    }
  }

  void summarise(const profile::Profile& profile) const {
    if (!settings_.quiet && rows_ > 0 && !profile.samples.empty()) {
      try {
        OutputFile out = OutputFile::standard_error();
        report::write_text(profile, {.limit = rows_}, out);
        out.commit();
      } catch (const std::exception&) {
        return;  // nobody is listening
      }
    }
    profile::print_warnings(profile.diagnosis);
  }

  Strings command_;
  Strings processes_;
  record::Settings settings_;
  std::vector<std::string> paths_;
  exporter::Options export_options_;
  size_t rows_ = 15;

  std::vector<Output> outputs_;
  std::vector<record::Target> targets_;
  record::SymbolReader symbols_;
  record::Interval last_;  // without --every, the whole recording
  std::set<std::string> printed_warnings_;
  bool has_other_events_ = false;  // than the one in the outputs
};

}  // namespace

std::unique_ptr<Command> make_record_command() {
  return std::make_unique<RecordCommand>();
}

}  // namespace jitagent::cli
