#include "tools/base/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/load_options.h"
#include "tools/report/call_tree.h"

namespace jitagent::cli {
namespace {

class TreeCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Show the call tree, or a method's callers or callees\n"
        "`total` is the cost of a call with all that it leads to, and `self` the part spent in the "
        "function itself. A METHOD is any part of a name that only one function has.");
    add_input_files(app, paths_);
    app.add_option("--callers", callers_of_,
                   "Start at this method, and go up to those that call it")
        ->type_name("METHOD");
    app.add_option("--callees", callees_of_,
                   "Start at this method, and go down to those that it calls")
        ->type_name("METHOD");
    app.add_option("--threshold", options_.threshold,
                   "Hide branches below this share of the method, or of all samples (default: 1%)")
        ->type_name("PERCENT")
        ->transform(as_percent());
    app.add_option("--depth", options_.depth, "Show at most this many levels below the root")
        ->type_name("LEVELS")
        ->transform(as_whole_number());
    app.add_flag("--json", json_, "Write JSON");
    app.add_option("-o,--output", output_, "Write here, not to standard output")->type_name("FILE");
    add_load_options(app, input_);
    add_example(app, "jitagent tree --own-code --threshold 5%",
                "The main paths through the managed code of ./perf.data");
    add_example(app, "jitagent tree --callers HashMap.resize", "Who makes hash maps grow?");
    add_example(app, "jitagent tree --callees Shop.checkout app-*.pb.gz",
                "Where one method's time went, over several saved profiles");
  }

  int run() override {
    if (callers_of_ && callees_of_) throw UsageError("--callers and --callees exclude each other");
    options_.callers = callers_of_.has_value();
    options_.method = options_.callers ? callers_of_ : callees_of_;
    refuse_to_overwrite_input(with_default(paths_), output_);
    OutputFile out(output_);
    input_.load.detail = profile::Detail::kFunctions;
    const LoadedProfile profile(with_default(paths_), input_);
    if (json_) {
      report::write_tree_json(*profile, options_, out);
    } else {
      report::write_tree_text(*profile, options_, report::Terminal::of(out), out);
    }
    out.commit();
    return kExitSuccess;
  }

 private:
  std::vector<std::string> paths_;
  inputs::Options input_;
  std::optional<std::string> callers_of_;
  std::optional<std::string> callees_of_;
  report::TreeOptions options_;
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_tree_command() {
  return std::make_unique<TreeCommand>();
}

}  // namespace jitagent::cli
