// The only file that sees CLI11, which is slow to compile.
#include "tools/cli/parser.h"

#include <CLI/CLI.hpp>

#include "tools/base/error.h"
#include "tools/cli/help.h"

namespace jitagent::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Option& option) {
  if (option.is_positional()) return app.add_option(option.names);
  if (option.placeholder.empty()) return app.add_flag(option.names)->disable_flag_override();
  return app.add_option(option.names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

std::string long_name(const Option& option) {
  return option.names.substr(option.names.rfind(',') + 1);
}

void store(const Option& option, const std::string& text) {
  const auto& choices = option.choices;
  if (!choices.empty() && std::find(choices.begin(), choices.end(), text) == choices.end()) {
    throw UsageError(long_name(option) + " is " + alternatives(choices) + ", not '" + text + "'");
  }
  try {
    option.store(text);
  } catch (const UsageError& error) {
    throw UsageError(long_name(option) + ": " + error.what(), error.cure());
  }
}

void store_remaining(const Syntax& syntax, std::vector<std::string> words) {
  if (!words.empty() && words.front() == "--") {
    words.erase(words.begin());
  } else if (!words.empty() && words.front().starts_with('-')) {
    throw UsageError("unknown option " + words.front());
  }
  if (syntax.command != nullptr) {
    *syntax.command = std::move(words);
  } else if (!words.empty()) {
    throw UsageError("unexpected argument '" + words.front() + "'");
  }
}

}  // namespace

Request parse_arguments(const Syntax& syntax, const std::vector<std::string>& arguments) {
  CLI::App app;
  app.allow_extras();
  if (syntax.command != nullptr) app.prefix_command();
  std::vector<const CLI::Option*> parsed;
  for (const Option& option : syntax.options) parsed.push_back(declare(app, option));
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return Request::kHelp;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }

  store_remaining(syntax, app.remaining());
  for (size_t i = 0; i < parsed.size(); ++i) {
    const Option& option = syntax.options[i];
    if (option.required && parsed[i]->count() == 0) {
      throw UsageError(long_name(option) + " is missing");
    }
    for (const std::string& text : parsed[i]->results()) store(option, text);
  }
  return Request::kRun;
}

}  // namespace jitagent::cli
