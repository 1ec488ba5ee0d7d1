#include <fmt/core.h>

#include <algorithm>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/load_options.h"
#include "tools/export/export.h"
#include "tools/report/comparison.h"

namespace jitagent::cli {
namespace {

constexpr size_t kDiffRows = 10;

class DiffCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Compare two profiles, and say which changes are more than noise\n"
        "Lists the functions whose self and total cost changed most. One is called slower or "
        "faster when both its share and its time moved by more than sampling noise explains.");
    app.add_option("FILE", paths_,
                   "Before and after: two recordings, pprof profiles or files of folded stacks. "
                   "For several on a side, put the word vs between the sides")
        ->required();
    app.add_option("--by", by_,
                   "What must change: share suits recordings of different length, time a quiet "
                   "machine (default: both)")
        ->type_name("MEASURE")
        ->check(one_of({"both", "share", "time"}));
    app.add_option("--tolerance", tolerance_,
                   "Allow each cost to vary between runs by this share of the whole, besides "
                   "sampling noise (default: 1%)")
        ->type_name("PERCENT")
        ->transform(as_percent());
    app.add_option("--fail-above", fail_above_,
                   "Exit with 3 if a function, or the whole, grew beyond noise by more than this "
                   "share of the first profile")
        ->type_name("PERCENT")
        ->transform(as_percent());
    app.add_option("-n,--limit", limit_,
                   "At most this many rows for each cost, or 0 for all (default: 10; all in JSON)")
        ->type_name("ROWS")
        ->transform(as_whole_number());
    app.add_flag("--json", json_, "Write JSON");
    app.add_option("-o,--output", output_,
                   "Write here. A name that ends in .html gets a differential flame graph, and the "
                   "table is still printed")
        ->type_name("FILE");
    add_load_options(app, input_);
    add_example(app, "jitagent diff before/perf.data after/perf.data", "Did my change help?");
    add_example(app, "jitagent diff old.pb.gz new.pb.gz -o diff.html", "The same as a picture");
    add_example(app, "jitagent diff main.pb.gz branch.pb.gz --fail-above 5%", "A check for CI");
    add_example(app, "jitagent diff --by share monday/*.pb.gz vs tuesday/*.pb.gz",
                "Two days of a service");
  }

  int run() override {
    const auto [before_paths, after_paths] = sides();
    refuse_to_overwrite_input(paths_, output_);
    const std::optional<exporter::Format> format = exporter::format_for_path(output_);
    const bool wants_page = format == exporter::Format::kHtml;
    if (wants_page) exporter::check_output(*format, output_);
    OutputFile out(wants_page ? "-" : output_);

    input_.load.detail = profile::Detail::kFunctions;
    if (wants_page) exporter::prepare_load(exporter::Format::kHtml, input_.load);
    const LoadedProfile before(before_paths, input_, "before: ");
    const LoadedProfile after(after_paths, input_, "after: ");
    const report::Comparison comparison(*before, *after, measure(), tolerance_);
    if (wants_page) exporter::write_difference(*before, *after, output_);
    if (json_) {
      report::write_comparison_json(comparison, limit_.value_or(0), out);
    } else {
      report::write_comparison_text(comparison, limit_.value_or(kDiffRows),
                                    report::Terminal::of(out), out);
    }
    out.commit();
    if (wants_page)
      print_note(fmt::format("wrote {}. {}", output_, viewing_hint(*format, output_)));
    return fail_above_ ? check(comparison) : kExitSuccess;
  }

 private:
  std::pair<Strings, Strings> sides() const {
    const auto word = std::find(paths_.begin(), paths_.end(), "vs");
    if (std::count(paths_.begin(), paths_.end(), "-") > 1) {
      throw UsageError("standard input can be read only once");
    }
    if (paths_.size() == 2 && word == paths_.end()) return {{paths_[0]}, {paths_[1]}};
    if (word == paths_.begin() || word >= paths_.end() - 1) {
      throw UsageError("name two profiles, or several with the word vs between before and after");
    }
    return {{paths_.begin(), word}, {word + 1, paths_.end()}};
  }

  report::Measure measure() const {
    if (by_ == "share") return report::Measure::kShare;
    return by_ == "time" ? report::Measure::kTime : report::Measure::kBoth;
  }

  int check(const report::Comparison& comparison) const {
    Strings regressions = comparison.regressions_above(*fail_above_);
    if (regressions.empty()) return kExitSuccess;
    if (regressions.size() > kDiffRows) {
      const size_t more = regressions.size() - kDiffRows;
      regressions.resize(kDiffRows);
      regressions.push_back(fmt::format("... and {} more", more));
    }
    print_error(Error(fmt::format("cost grew by more than {}% of the first profile", *fail_above_),
                      join(regressions, "\n")));
    return kExitProblems;
  }

  Strings paths_;
  inputs::Options input_;
  std::string by_ = "both";
  double tolerance_ = 1;
  std::optional<double> fail_above_;
  std::optional<size_t> limit_;
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_diff_command() {
  return std::make_unique<DiffCommand>();
}

}  // namespace jitagent::cli
