#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "tools/base/error.h"
#include "tools/base/output_file.h"
#include "tools/cli/commands.h"
#include "tools/export/export.h"
#include "tools/record/record.h"
#include "tools/report/report.h"

namespace jitagent::cli {
namespace {

struct Output {
  std::string path;
  exporter::Format format;
};

class RecordCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Profile a command or a running JVM, and write a flame graph\n"
        "Runs COMMAND under perf, with the agents in every JVM and .NET runtime that it starts. "
        "With -p, attaches to a running JVM instead, and stops the agent again afterwards. Then "
        "writes the profile, and prints the top of the report on standard error.\n"
        "The command's input, output and exit status pass through. Ctrl-C still yields a profile.");
    app.add_option("-o,--output", paths_,
                   fmt::format("Where to write (default: profile.html); may be repeated. The "
                               "extension chooses: {}",
                               exporter::known_extensions()))
        ->type_name("FILE");
    app.add_option("-p,--pid", pid_, "Record this running process")
        ->type_name("PID")
        ->transform(as_whole_number());
    app.add_option("-d,--duration", settings_.seconds, "Stop sampling after this time")
        ->type_name("TIME")
        ->transform(as_seconds());
    app.add_option("-F,--frequency", settings_.frequency,
                   "Samples a second for each thread (default: 999; 199 when unwinding)")
        ->type_name("HZ")
        ->transform(as_whole_number(UINT32_MAX));
    app.add_option("-e,--event", settings_.event,
                   "What to sample (default: cycles where they are counted, else cpu-clock)")
        ->type_name("EVENT");
    app.add_option_function<std::string>(
           "--stacks",
           [this](const std::string& text) {
             settings_.stacks =
                 text == "fp" ? record::Stacks::kFramePointers : record::Stacks::kUnwind;
           },
           "Follow frame pointers, or unwind copies of the stack (default: fp, unless a running "
           "JVM keeps none)")
        ->type_name("MODE")
        ->check(one_of({"fp", "unwind"}));
    app.add_option("--agent-options", settings_.agent_options,
                   "Options for the agents, such as lines=off")
        ->type_name("LIST");
    app.add_option("--perf-arg", settings_.perf_arguments,
                   "One more argument for perf record; may be repeated")
        ->type_name("WORD");
    app.add_option("--perf", settings_.perf, "The perf to run (default: perf on PATH)")
        ->type_name("PROGRAM");
    app.add_option(
           "--source-path", export_options_.source_paths,
           "For the Firefox Profiler, embed source from this directory, jar or src.zip; may "
           "be repeated")
        ->type_name("PATH");
    app.add_option("-n,--limit", rows_, "Rows of the report, or 0 for none (default: 15)")
        ->type_name("ROWS")
        ->transform(as_whole_number(SIZE_MAX));
    app.add_flag("--keep", settings_.keep, "Keep perf.data and the dumps, and say where");
    app.add_flag("-q,--quiet", settings_.quiet, "Print only warnings and errors");
    app.add_flag("-v,--verbose", settings_.verbose, "Show perf's command line and messages");
    add_trailing_command(app, command_);
    add_example(app, "jitagent record -- java -jar app.jar", "A flame graph in profile.html");
    add_example(app, "jitagent record -o app.json.gz -- dotnet app.dll",
                "For the Firefox Profiler");
    add_example(app, "jitagent record -p 4711 -d 30", "Half a minute of a running JVM");
  }

  int run() override {
    check_arguments();
    if (pid_) target_.emplace(*pid_);
    record::WorkDir work(record::choose_dump_parent(record::Environment::current()));
    const record::Recording recording = target_ ? record::record_process(*target_, settings_, work)
                                                : record::record_command(command_, settings_, work);
    if (!recording.exists) return recording.exit_status;

    // A closed standard error must cost neither the profile nor the command's status.
    std::signal(SIGPIPE, SIG_IGN);
    work.announce_if_interrupted();
    const bool succeeded = convert(work) && recording.is_whole;
    if (settings_.keep || !succeeded || has_other_events_) {
      work.keep();
      record::tell(work.where_kept());
    }
    if (recording.exit_status != 0) return recording.exit_status;
    return succeeded ? kExitSuccess : kExitFailure;
  }

 private:
  void check_arguments() {
    if (command_.empty() && !pid_)
      throw UsageError("name a command after --, or a process with -p");
    if (!command_.empty() && pid_) throw UsageError("name either a command or a process, not both");
    if (settings_.frequency == 0U) throw UsageError("--frequency must be above 0");
    if (settings_.seconds == 0.0) throw UsageError("--duration must be above 0");
    if (paths_.empty()) paths_.push_back(exporter::default_path(exporter::Format::kHtml));
    for (const std::string& path : paths_) {
      const std::optional<exporter::Format> format = exporter::format_for_path(path);
      if (!format) {
        throw UsageError(fmt::format("cannot tell a format from the name '{}'", path),
                         fmt::format("End it in {}.", exporter::known_extensions()));
      }
      exporter::check_output(*format, path, export_options_);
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

  // Returns false if an output failed. An idle or very short run is no failure.
  bool convert(const record::WorkDir& work) {
    bool succeeded = true;
    record::Words hints;
    for (const Output& output : outputs_) {
      try {
        const profile::Profile profile = load(work, output.format);
        if (&output == &outputs_.front()) {
          summarise(profile);
          has_other_events_ = exporter::warn_of_other_events(profile, {});
        }
        if (profile.samples.empty()) {
          const bool exists = access(output.path.c_str(), F_OK) == 0;
          print_warning(output.path + (exists ? " was left as it was" : " was not written"));
          continue;
        }
        exporter::write_profile(profile, output.format, output.path, export_options_);
        hints.push_back(fmt::format("wrote {}. {}", output.path,
                                    exporter::viewing_hint(output.format, output.path)));
      } catch (const Error& error) {
        print_error(error);
        succeeded = false;
      } catch (const std::exception& error) {
        print_error(Error(fmt::format("cannot write {}: {}", output.path, error.what())));
        succeeded = false;
      }
    }
    for (const std::string& hint : hints) {
      if (!settings_.quiet) record::tell(hint);
    }
    return succeeded;
  }

  profile::Profile load(const record::WorkDir& work, exporter::Format format) const {
    attribute::LoadOptions options;
    options.input = work.perf_data();
    if (target_ && !target_->shares_our_files()) options.symfs = target_->root();
    exporter::prepare_load(format, options);
    profile::Profile profile = attribute::load(options);
    // perf's own command line does not name the program, which is our child.
    if (!target_) profile.command_line = "jitagent record -- " + record::join(command_, " ");
    return profile;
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

  record::Words command_;
  std::optional<pid_t> pid_;
  record::Settings settings_;
  std::vector<std::string> paths_;
  exporter::Options export_options_;
  size_t rows_ = 15;

  std::vector<Output> outputs_;
  std::optional<record::Target> target_;
  bool has_other_events_ = false;  // than the one in the outputs
};

}  // namespace

std::unique_ptr<Command> make_record_command() {
  return std::make_unique<RecordCommand>();
}

}  // namespace jitagent::cli
