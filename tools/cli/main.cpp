// Picks the subcommand, and turns its outcome into a message and an exit code.
#include <unistd.h>

#include <csignal>
#include <new>

#include "tools/base/error.h"
#include "tools/base/output_file.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"

namespace jitagent::cli {

std::vector<Subcommand> subcommands() {
  return {
      {"record", make_record_command},

      {"top", make_top_command},

      {"attach", make_attach_command},

      {"report", make_report_command},

      {"tree", make_tree_command},

      {"annotate", make_annotate_command},

      {"diff", make_diff_command},

      {"export", make_export_command},

      {"inspect", make_inspect_command},

      {"doctor", make_doctor_command},

      {"generate", make_generate_command},
  };
}

std::string_view version() {
  return JITAGENT_VERSION;
}

namespace {

std::string overview() {
  std::string text =
      "Usage: jitagent COMMAND [OPTIONS]\n\n"
      "Profile JIT-compiled code with Linux perf.\n\n"
      "Commands:\n";
  for (const Subcommand& subcommand : subcommands()) {
    CLI::App app;
    subcommand.make()->describe(app);
    text += fmt::format("  {:<10}{}\n", subcommand.name, summary_of(app));
  }
  return text + R"(
Options:
  -h, --help     Show this help; after a command, that command's
  -V, --version  Show the version

Examples:
  jitagent record -- java -jar app.jar

  perf record -k 1 -g -- java -agentpath:/path/to/libjitagent.so -jar app.jar
  jitagent report
  jitagent export --format html -o profile.html

Exit codes: 0 success, 1 failure, 2 wrong usage, 3 a check found problems.
)";
}

int show(std::string_view text) {
  OutputFile out("-");
  out.write(text);
  out.commit();
  return kExitSuccess;
}

int run(const Subcommand& subcommand, const std::vector<std::string>& arguments) {
  const std::unique_ptr<Command> command = subcommand.make();
  CLI::App app("", std::string(subcommand.name));
  declare_command(*command, app);
  try {
    if (parse_arguments(app, arguments)) return command->run();
  } catch (const UsageError& error) {
    if (!error.cure().empty()) throw;
    throw UsageError(error.what(), fmt::format("See 'jitagent {} --help'.", subcommand.name));
  }
  return show(app.help());
}

int dispatch(std::vector<std::string> words) {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string first = words.empty() ? "" : words[0];
  if (first == "-h" || first == "--help" || first == "help") return show(overview());
  if (first == "-V" || first == "--version") return show(fmt::format("jitagent {}\n", version()));

  std::vector<std::string> names;
  for (const Subcommand& subcommand : subcommands()) {
    if (subcommand.name == first) return run(subcommand, {words.begin() + 1, words.end()});
    names.emplace_back(subcommand.name);
  }
  throw UsageError(
      words.empty() ? "a command is missing" : fmt::format("unknown command '{}'", first),
      fmt::format("Use {}; see 'jitagent --help'.", alternatives(names)));
}

// Inputs are mapped, so this is how we learn that one was truncated or that its disk failed.
void on_bus_error(int /*signal*/) {
  constexpr std::string_view kMessage =
      "jitagent: an input file shrank or became unreadable while it was being read\n"
      "  Try again once nothing else writes to it.\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kExitFailure);
}

int exit_code_of(char** begin, char** end) {
  try {
    return dispatch({begin, end});
  } catch (const OutputClosed&) {
    return 128 + SIGPIPE;  // as when the signal is not ignored
  } catch (const UsageError& error) {
    print_error(error);
    return kExitUsage;
  } catch (const Error& error) {
    print_error(error);
  } catch (const std::bad_alloc&) {
    print_error(Error("out of memory", "Free some, or use a shorter recording."));
  } catch (const std::exception& error) {
    print_error(Error(error.what()));
  }
  return kExitFailure;
}

}  // namespace
}  // namespace jitagent::cli

int main(int argc, char** argv) {
  std::signal(SIGBUS, jitagent::cli::on_bus_error);
  return jitagent::cli::exit_code_of(argv + (argc > 0 ? 1 : 0), argv + argc);
}
