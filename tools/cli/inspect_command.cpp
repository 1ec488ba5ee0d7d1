#include "tools/base/error.h"
#include "tools/cli/commands.h"
#include "tools/inspect/check.h"
#include "tools/inspect/views.h"

namespace jitagent::cli {
namespace {

class InspectCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Show what a JIT dump holds, and check it\n"
        "Reads any runtime's jit-PID.dump, and dumps in OProfile's format. Without options it "
        "shows the header and a summary.");
    app.add_option("DUMP", path_, "The dump, or - for standard input")->required();
    app.add_flag("--records", records_, "List every record");
    app.add_flag("--functions", functions_, "List every function, by the time of its load");
    app.add_option_function<std::string>(
           "--show", [this](const std::string& text) { pattern_ = text; },
           "Show the lines and inline stacks of each function that has NAME in its name, or "
           "that holds ADDRESS (hexadecimal)")
        ->type_name("NAME|ADDRESS");
    app.add_flag("--code", code_, "With --show, add the code's bytes");
    app.add_flag(
        "--check", check_,
        "Explain what would make perf misread the dump, and exit with 3 if anything would");
    app.add_flag("--json", json_, "Write one JSON object instead of text");
    add_example(app, "jitagent inspect /tmp/jitted-7635-*/jit-7635.dump", "What is in this dump?");
    add_example(app, "jitagent inspect --show String.hashCode --code jit-7635.dump",
                "Lines, inline stacks and code of each compiled body of a method.");
    add_example(app, "jitagent inspect --check jit-7635.dump",
                "Why does perf show wrong or no names for it?");
  }

  int run() override {
    if (code_ && !pattern_) throw UsageError("--code needs --show");
    if (functions_ && pattern_) throw UsageError("--functions and --show exclude each other");

    const jitdump::Dump dump(InputFile::open(path_, jitdump::check_magic));
    if (!check_) {
      for (const Error& warning : dump.warnings()) print_warning(warning.what(), warning.cure());
    }
    if (functions_ || pattern_) chosen_ = inspect::find_functions(dump, pattern_.value_or(""));
    if (pattern_ && chosen_->empty()) {
      throw Error(fmt::format("no function in {} matches '{}'", dump.path(), *pattern_),
                  "List them with --functions.");
    }
    if (check_) findings_ = inspect::check(dump);

    OutputFile out("-");
    json_ ? write_json(dump, out) : print_text(dump, out);
    out.commit();
    return inspect::has_problems(findings_) ? kExitProblems : kExitSuccess;
  }

 private:
  inspect::Depth depth() const {
    if (!pattern_) return inspect::Depth::kList;
    return code_ ? inspect::Depth::kCode : inspect::Depth::kSource;
  }

  void print_text(const jitdump::Dump& dump, OutputFile& out) const {
    if (!records_ && !chosen_ && !check_) inspect::print_summary(dump, out);
    if (records_) inspect::print_records(dump, out);
    if (records_ && chosen_) out.put('\n');
    if (chosen_) inspect::print_functions(dump, *chosen_, depth(), out);
    if (check_ && (records_ || chosen_)) out.put('\n');
    if (check_) inspect::print_findings(findings_, out);
  }

  void write_json(const jitdump::Dump& dump, OutputFile& out) const {
    JsonWriter json(out);
    json.begin_object();
    inspect::write_summary(dump, json);
    if (records_) inspect::write_records(dump, json);
    if (chosen_) inspect::write_functions(dump, *chosen_, depth(), json);
    if (check_) inspect::write_findings(findings_, json);
    json.end_object();
  }

  std::string path_;
  std::optional<std::string> pattern_;
  bool records_ = false;
  bool functions_ = false;
  bool code_ = false;
  bool check_ = false;
  bool json_ = false;

  std::optional<inspect::Functions> chosen_;
  std::vector<inspect::Finding> findings_;
};

}  // namespace

std::unique_ptr<Command> make_inspect_command() {
  return std::make_unique<InspectCommand>();
}

}  // namespace jitagent::cli
