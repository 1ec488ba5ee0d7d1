#include <unistd.h>

#include <set>
#include <utility>

#include "tools/annotate/annotation.h"
#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/load_options.h"
#include "tools/export/source_path.h"

namespace jitagent::cli {
namespace {

class AnnotateCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Show the hottest machine code, with its source lines\n"
        "Lists the regions of compiled code in which most samples fell: each instruction with its "
        "share of the region, below the source line and the inlined calls that it came from. "
        "Brackets mark loops.");
    app.add_option("METHOD", options_.method,
                   "Only this method's code, also where it was inlined. Any part of its name that "
                   "no other has will do");
    CLI::Option* file = app.add_option("FILE", path_, "The recording (default: perf.data)");
    app.add_option("-i,--input", path_, "The same as FILE")->type_name("FILE")->excludes(file);
    app.add_option("--source-path", source_paths_,
                   "Show source from this directory, jar or src.zip; may be repeated")
        ->type_name("PATH");
    app.add_option("-n,--limit", options_.limit,
                   "At most this many regions, or 0 for all (default: 5)")
        ->type_name("REGIONS")
        ->transform(as_whole_number());
    app.add_option("--threshold", options_.threshold,
                   "Hide regions below this share of the method, or of all samples (default: 2%)")
        ->type_name("PERCENT")
        ->transform(as_percent());
    app.add_flag("--whole", options_.whole,
                 "Show whole compiled bodies, not only their hot regions");
    app.add_flag("--json", json_, "Write JSON");
    app.add_option("-o,--output", output_, "Write here, not to standard output")->type_name("FILE");
    add_load_options(app, input_);
    // It would move samples to instructions in which they did not fall.
    app.remove_option(app.get_option("--own-code"));
    add_example(app, "jitagent annotate", "The hottest code of ./perf.data");
    add_example(app, "jitagent annotate String.hashCode --source-path $JAVA_HOME/lib/src.zip",
                "One method, wherever it was inlined, with its source");
    add_example(app, "jitagent annotate Shop.price run/perf.data --whole -n 1",
                "All of the hottest body that holds it");
  }

  int run() override {
    // `annotate perf.data`, as for the other commands.
    if (path_.empty() && options_.method && names_a_recording(*options_.method)) {
      path_ = *std::exchange(options_.method, std::nullopt);
    }
    const Strings paths = path_.empty() ? with_default({}) : Strings{path_};
    refuse_to_overwrite_input(paths, output_);
    for (const std::string& root : source_paths_) exporter::check_source_root(root);
    OutputFile out(output_);

    annotate::Annotation annotation;
    const profile::Selection selection = std::exchange(input_.selection, {});
    input_.needs_recording = "annotate";
    input_.load.call_stacks = options_.method || selection.needs_stacks();
    input_.load.with_code = [&](profile::Profile& profile, profile::CodeReader& code) {
      select(profile, selection);
      if (profile.samples.empty()) return;
      try {
        annotation = annotate::annotate(profile, code, options_);
      } catch (const Error&) {
        print_warnings(profile.diagnosis);  // a missing dump is the likely cause
        throw;
      }
    };
    const LoadedProfile profile(paths, input_);
    const annotate::SourceTexts texts = read_sources(annotation);
    if (json_) {
      annotate::write_json(*profile, annotation, texts, out);
    } else {
      annotate::write_text(*profile, annotation, texts, report::Terminal::of(out), out);
    }
    out.commit();
    return kExitSuccess;
  }

 private:
  // A directory that merely has a method's name, such as main, is no recording.
  static bool names_a_recording(const std::string& word) {
    const auto exists = [](const std::string& path) { return access(path.c_str(), F_OK) == 0; };
    return word == "-" || word.ends_with("perf.data") || exists(word + "/perf.data") ||
           (exists(word) && word.find_first_of("./") != std::string::npos);
  }

  annotate::SourceTexts read_sources(const annotate::Annotation& annotation) const {
    std::set<std::string> distinct;
    for (const annotate::Region& region : annotation.regions) {
      for (const annotate::ListedInstruction& listed : region.instructions) {
        for (const profile::SourcePosition& position : listed.source)
          distinct.insert(position.file);
      }
    }
    const Strings files(distinct.begin(), distinct.end());
    const auto found = exporter::find_sources(source_paths_, files);
    annotate::SourceTexts texts;
    for (size_t i = 0; i < files.size(); ++i) {
      if (found[i]) texts[files[i]] = CLI::detail::split(*found[i], '\n');
    }
    if (texts.empty() && !source_paths_.empty()) {
      print_warning("--source-path holds none of the source files of this code",
                    "Name the directory at which the packages start, a jar or src.zip.");
    }
    return texts;
  }

  std::string path_;
  inputs::Options input_;
  annotate::Options options_;
  Strings source_paths_;
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_annotate_command() {
  return std::make_unique<AnnotateCommand>();
}

}  // namespace jitagent::cli
