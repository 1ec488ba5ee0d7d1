#include <fmt/core.h>

#include <cstdio>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/load_options.h"
#include "tools/export/export.h"

namespace jitagent::cli {
namespace {

using exporter::Format;

class ExportCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(fmt::format(
        "Convert a recording to a flame graph, Firefox Profiler, pprof or folded stacks\n"
        "Reads a recording and its dumps, and writes one fully named file that opens on any "
        "machine. Without --format, the output's extension chooses: {}. With neither, it writes "
        "profile.html.",
        exporter::known_extensions()));
    add_input_files(app, paths_);
    app.add_option("-o,--output", output_,
                   "Where to write; - is standard output, and .gz compresses")
        ->type_name("FILE");
    app.add_option("-f,--format", format_name_, "What to write")
        ->type_name("FORMAT")
        ->check(one_of(exporter::format_names()));
    app.add_option("--source-path", options_.source_paths,
                   "firefox: embed source from this directory, jar or src.zip; may be repeated")
        ->type_name("PATH");
    app.add_flag("--native-lines", input_.load.native_lines,
                 "Add files and lines to native code that has debug information; slower");
    app.add_flag("--thread-frames", options_.thread_frames,
                 "folded: start each stack with its process and thread");
    app.add_flag("--annotate", options_.annotate,
                 "folded: end names in _[j] (compiled), _[1] (baseline), _[0] (interpreted), "
                 "_[i] (inlined) or _[k] (kernel)");
    app.add_flag("--periods", options_.periods,
                 "folded: count the events that samples stand for, as the report's shares do");
    add_load_options(app, input_);
    add_example(app, "jitagent export", "A flame graph of perf.data, in profile.html.");
    add_example(app, "jitagent export -o app.json.gz --source-path src",
                "For the Firefox Profiler, with the source of your own code.");
    add_example(app, "jitagent export --thread 'worker-*' -o workers.pb.gz",
                "Some threads only, for pprof.");
    add_example(app, "jitagent export --format folded | flamegraph.pl > app.svg",
                "Collapsed stacks for another tool.");
  }

  int run() override {
    const Format format = chosen_format();
    const std::string path =
        output_.value_or(format == Format::kFolded ? "-" : exporter::default_path(format));
    check_options(format, path);
    exporter::check_output(format, path, options_);

    exporter::prepare_load(format, input_.load);
    input_.shows_time = format == Format::kHtml || format == Format::kFirefox;
    const profile::Profile profile = inputs::load(with_default(paths_), input_);
    profile::print_warnings(profile.diagnosis);
    if (profile.samples.empty()) {
      throw Error(fmt::format("{} holds no samples to export", join(with_default(paths_), ", ")),
                  "Record for longer, or at a higher frequency.");
    }
    exporter::warn_of_other_events(profile, input_.load);
    exporter::write_profile(profile, format, path, options_);
    if (path != "-") {
      const std::string& event = profile.events[profile.samples.front().event].name;
      const std::string summary =
          fmt::format("Wrote {}{} to {}. {}\n", counted(profile.samples.size(), "sample"),
                      event.empty() ? "" : " of " + printable(event), printable(path),
                      exporter::viewing_hint(format, path));
      std::fputs(summary.c_str(), stderr);
    }
    return kExitSuccess;
  }

 private:
  Format chosen_format() const {
    if (const auto named = exporter::format_named(format_name_)) return *named;
    if (!output_) return Format::kHtml;
    if (const auto by_extension = exporter::format_for_path(*output_)) return *by_extension;
    throw UsageError(fmt::format("cannot tell the format from the name '{}'", *output_),
                     fmt::format("Add --format, or end it in {}.", exporter::known_extensions()));
  }

  void check_options(Format format, const std::string& path) const {
    if (!options_.source_paths.empty() && format != Format::kFirefox) {
      throw UsageError("--source-path is for the firefox format");
    }
    if ((options_.thread_frames || options_.annotate || options_.periods) &&
        format != Format::kFolded) {
      throw UsageError("--thread-frames, --annotate and --periods are for the folded format");
    }
    refuse_to_overwrite_input(with_default(paths_), path);
  }

  std::vector<std::string> paths_;
  inputs::Options input_;
  exporter::Options options_;
  std::optional<std::string> output_;
  std::string format_name_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() {
  return std::make_unique<ExportCommand>();
}

}  // namespace jitagent::cli
