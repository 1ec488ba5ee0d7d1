#include <unistd.h>

#include "tools/attribute/load.h"
#include "tools/base/full_screen.h"
#include "tools/cli/commands.h"
#include "tools/record/find_jvm.h"
#include "tools/record/session.h"
#include "tools/report/top_screen.h"

namespace jitagent::cli {
namespace {

class TopCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Show live where a running process spends its CPU time\n"
        "Attaches as `jitagent record -p` does, and shows the hottest functions of the last few "
        "seconds. Keys: s sorts by self or total, t and T go through the threads, a shows all "
        "threads, p pauses, q quits. The agent is stopped again however the command ends.");
    app.add_option("PID", processes_, "The process, or a JVM's main class or jar")->required();
    app.add_option("--interval", interval_, "How often the table is renewed (default: 2s)")
        ->type_name("TIME")
        ->transform(as_seconds());
    app.add_option("--window", window_, "How far back it reaches (default: 10s)")
        ->type_name("TIME")
        ->transform(as_seconds());
    app.add_option("--sort", order_, "The cost that orders the rows at first (default: self)")
        ->type_name("COST")
        ->check(one_of({"self", "total"}));
    app.add_option("-F,--frequency", settings_.frequency,
                   "Samples a second for each thread (default: 199; 999 with frame pointers)")
        ->type_name("HZ")
        ->transform(as_frequency());
    add_example(app, "jitagent top 4711", "What is this JVM doing right now?");
    add_example(app, "jitagent top --sort total --window 1m app.jar",
                "The last minute, by total cost");
  }

  int run() override {
    constexpr double kShortestInterval = 0.1;
    if (interval_ < kShortestInterval) throw UsageError("--interval must be at least 100ms");
    if (settings_.frequency == 0U) throw UsageError("--frequency must be above 0");
    FullScreen::require_terminal(
        "For a report in a file or a pipe: `jitagent record -p PID -d 10s`");
    targets_ = record::find_targets(processes_);
    settings_.event = "cpu-clock";
    settings_.quiet = true;
    settings_.every = interval_;
    const record::WorkDir work(record::choose_dump_parent(record::Environment::current()));
    record::Session session({}, targets_, settings_, work, symbols_);
    const bool was_ended_by_key = watch(session, work);
    const bool is_whole = session.finish().is_whole;
    if (!was_ended_by_key && std::ranges::none_of(targets_, &record::Target::is_alive)) {
      print_note(targets_.front().label() + " has ended");
    }
    return is_whole ? kExitSuccess : kExitFailure;
  }

 private:
  bool watch(record::Session& session, const record::WorkDir& work) {
    constexpr double kKeySeconds = 0.05;
    Strings labels;
    for (const record::Target& target : targets_) labels.push_back(target.label());
    report::TopScreen screen(join(labels, " and "), window_, order_ == "total");
    report::Terminal terminal = report::Terminal::of(OutputFile("-"));
    const FullScreen full_screen;
    std::string piece = work.perf_data();
    std::string next_piece = piece + ".next";
    double piece_start = record::now_seconds();
    for (FullScreen::Size shown; session.run_until(record::now_seconds() + kKeySeconds);) {
      const std::string keys = FullScreen::keys();
      if (!obey(keys, screen)) return true;
      const double now = record::now_seconds();
      const bool is_due = now >= piece_start + interval_;
      if (is_due) {
        session.next_piece(next_piece);
        screen.add(load(piece), now - std::exchange(piece_start, now));
        std::swap(piece, next_piece);
      }
      if (std::exchange(shown, FullScreen::size()) != FullScreen::size() || is_due ||
          !keys.empty()) {
        terminal.width = shown.columns;
        FullScreen::show(screen.draw(terminal, shown.rows));
      }
    }
    return false;
  }

  // Returns false to quit.
  static bool obey(std::string_view keys, report::TopScreen& screen) {
    // An arrow key is a sequence that ends in a letter, and stands for no command of that letter.
    if (keys.starts_with('\x1b')) {
      if (keys.ends_with('B') || keys.ends_with('C')) screen.choose_thread(1);
      if (keys.ends_with('A') || keys.ends_with('D')) screen.choose_thread(-1);
      return true;
    }
    for (const char key : keys) {
      if (key == 'q' || key == 'Q') return false;
      if (key == 's' || key == 'S') screen.switch_order();
      if (key == 'p' || key == 'P' || key == ' ') screen.switch_pause();
      if (key == 'a' || key == 'A') screen.choose_all_threads();
      if (key == 't' || key == 'T') screen.choose_thread(key == 't' ? 1 : -1);
    }
    return true;
  }

  profile::Profile load(const std::string& piece) {
    attribute::LoadOptions options;
    options.input = piece;
    options.recorder = attribute::Recorder::kJitagent;
    options.detail = profile::Detail::kFunctions;
    options.code_events = false;
    options.symbol_cache = &symbols_.cache();
    if (targets_.size() == 1 && !targets_[0].shares_our_files()) options.symfs = targets_[0].root();
    return attribute::load(options);
  }

  Strings processes_;
  double interval_ = 2;
  double window_ = 10;
  std::string order_ = "self";
  record::Settings settings_;
  std::vector<record::Target> targets_;
  record::SymbolReader symbols_;
};

}  // namespace

std::unique_ptr<Command> make_top_command() {
  return std::make_unique<TopCommand>();
}

}  // namespace jitagent::cli
