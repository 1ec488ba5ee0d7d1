#include "tools/cli/command.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/base/error.h"
#include "tools/cli/help.h"
#include "tools/cli/values.h"

namespace jitagent::cli {
namespace {

template <typename Parser>
CLI::Validator rewritten_by(Parser parse) {
  const auto rewrite = [parse](std::string& text) -> std::string {
    try {
      text = fmt::format("{}", parse(text));
      return "";
    } catch (const UsageError& error) {
      return error.what();
    }
  };
  return {rewrite, ""};
}

// The words that no option took. CLI11 leaves unknown options and the first `--` among them.
std::vector<std::string> words_left(const CLI::App& app) {
  std::vector<std::string> words = app.remaining();
  if (!words.empty() && words.front() == "--") {
    words.erase(words.begin());
  } else if (!words.empty() && words.front().starts_with('-')) {
    throw UsageError("unknown option " + words.front());
  }
  return words;
}

void refuse_words_left(const CLI::App& app) {
  const std::vector<std::string> words = words_left(app);
  if (!words.empty() && !app.get_prefix_command()) {
    throw UsageError("unexpected argument '" + words.front() + "'");
  }
}

}  // namespace

void declare_command(Command& command, CLI::App& app) {
  app.allow_extras();
  app.formatter(help_formatter());
  app.set_help_flag();
  command.describe(app);
  app.set_help_flag("-h,--help", "Show this help");
  for (CLI::Option* option : app.get_options()) {
    if (option->get_expected_max() == 0) {
      option->disable_flag_override();
    } else if (option->get_expected_max() == 1) {
      option->take_last();
    } else if (option->nonpositional()) {
      option->allow_extra_args(false);
    }
  }
}

bool parse_arguments(CLI::App& app, const std::vector<std::string>& arguments) {
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::RequiredError& error) {
    refuse_words_left(app);
    const std::string message = error.what();
    throw UsageError(message.substr(0, message.find(' ')) + " is missing");
  } catch (const CLI::ParseError& error) {
    words_left(app);  // an unknown option's value may have been taken for an argument
    throw UsageError(error.what());
  }
  refuse_words_left(app);
  return true;
}

void add_trailing_command(CLI::App& app, std::vector<std::string>& target) {
  app.prefix_command();
  app.callback([&app, &target] { target = words_left(app); });
}

void add_example(CLI::App& app, const std::string& command_line, const std::string& purpose) {
  app.footer(app.get_footer() + command_line + "\n" + purpose + "\n");
}

CLI::Validator as_whole_number(uint64_t max) {
  return rewritten_by([max](std::string_view text) { return parse_whole_number(text, max); });
}

CLI::Validator as_seconds() {
  return rewritten_by(parse_seconds);
}

CLI::Validator as_frequency() {
  return rewritten_by(parse_frequency);
}

CLI::Validator as_percent() {
  return rewritten_by(parse_percent);
}

CLI::Validator one_of(const std::vector<std::string>& words) {
  const auto check = [words](const std::string& text) -> std::string {
    if (std::find(words.begin(), words.end(), text) != words.end()) return "";
    return fmt::format("choose {}, not '{}'", alternatives(words), text);
  };
  return {check, CLI::detail::join(words, ",")};
}

}  // namespace jitagent::cli
