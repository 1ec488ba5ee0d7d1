#include <algorithm>
#include <optional>

#include "tools/cli/commands.h"
#include "tools/cli/load_options.h"
#include "tools/report/report.h"

namespace jitagent::cli {
namespace {

using report::Grouping;

constexpr size_t kTerminalRows = 40;

// In the order of Grouping.
std::vector<std::string> grouping_names() {
  return {"symbol", "line", "image", "thread", "process", "tier"};
}

class ReportCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Show where a recording's samples fell\n"
        "Reads perf.data and the JIT dumps that it refers to; `perf inject` is not needed. "
        "`samples` is a row's own cost, and `total` adds all that it called.");
    add_input_files(app, paths_);
    app.add_option("--by", by_, "What a row is (default: symbol)")
        ->type_name("WHAT")
        ->check(one_of(grouping_names()));
    app.add_option("--sort", sort_, "The cost that orders the rows (default: self)")
        ->type_name("COST")
        ->check(one_of({"self", "total"}));
    app.add_option("-n,--limit", limit_,
                   "At most this many rows, or 0 for all (default: 40 on a terminal, else all)")
        ->type_name("ROWS")
        ->transform(as_whole_number(SIZE_MAX));
    app.add_option("--threshold", options_.threshold, "Only rows that reach this share")
        ->type_name("PERCENT")
        ->transform(as_percent());
    app.add_flag("--json", json_, "Write JSON");
    app.add_option("-o,--output", output_, "Write here, not to standard output")->type_name("FILE");
    add_load_options(app, input_);
    add_example(app, "jitagent report", "The hottest methods of ./perf.data");
    add_example(app, "jitagent report --by line --thread main --from 10",
                "The main thread's hottest lines, after ten seconds of warming up");
    add_example(app, "jitagent report --sort total --threshold 5",
                "The methods below which at least 5% of the time was spent");
    add_example(app, "jitagent report --own-code --include Servlet app-*.pb.gz",
                "The managed methods that serve requests, over several saved profiles");
    add_example(app, "jitagent report -i run/perf.data --jit-dir run/dumps --json",
                "A recording that was moved, for a script");
  }

  int run() override {
    refuse_to_overwrite_input(with_default(paths_), output_);
    OutputFile out(output_);
    const std::vector<std::string> names = grouping_names();
    options_.by = static_cast<Grouping>(std::find(names.begin(), names.end(), by_) - names.begin());
    options_.order = sort_ == "total" ? report::Order::kTotal : report::Order::kSelf;
    options_.limit = limit_.value_or(out.is_terminal() && !json_ ? kTerminalRows : 0);

    const bool by_line = options_.by == Grouping::kLine;
    input_.load.detail = by_line ? profile::Detail::kLines : profile::Detail::kFunctions;
    input_.load.native_lines = by_line;
    input_.load.call_stacks =
        by_line || options_.by == Grouping::kSymbol || options_.by == Grouping::kImage;
    input_.load.code_events = false;
    if (options_.by == Grouping::kTier) input_.needs_recording = "--by tier";
    const profile::Profile profile = inputs::load(with_default(paths_), input_);

    (json_ ? report::write_json : report::write_text)(profile, options_, out);
    out.commit();
    print_warnings(profile.diagnosis);
    return kExitSuccess;
  }

 private:
  std::vector<std::string> paths_;
  inputs::Options input_;
  report::Options options_;
  std::string by_ = "symbol";
  std::string sort_ = "self";
  std::optional<size_t> limit_;
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_report_command() {
  return std::make_unique<ReportCommand>();
}

}  // namespace jitagent::cli
