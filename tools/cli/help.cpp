#include "tools/cli/help.h"

#include <fmt/core.h>

#include <algorithm>

namespace jitagent::cli {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kHelpColumn = 26;

// Breaks text that starts at column `indent` into lines that start there too.
std::string wrapped(std::string_view text, size_t indent) {
  const size_t room = kHelpWidth - indent;
  std::string lines;
  while (true) {
    size_t length = std::min(text.find('\n'), text.size());
    if (length > room) length = std::min(length, text.rfind(' ', room));
    lines.append(text.substr(0, length)).push_back('\n');
    if (length + 1 >= text.size()) return lines;
    text.remove_prefix(length + 1);
    lines.append(indent, ' ');
  }
}

// CLI11's type name is the placeholder, then a colon and what one_of() accepts.
std::string placeholder_of(const CLI::Option& option) {
  if (option.get_expected_max() == 0) return "";
  return option.get_type_name().substr(0, option.get_type_name().find(':'));
}

class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { label("Positionals", "Arguments"); }

  std::string make_help(const CLI::App* app, std::string /*name*/,
                        CLI::AppFormatMode mode) const override {
    return "Usage: " + usage_of(*app) + "\n" + make_description(app) + make_positionals(app) +
           make_groups(app, mode) + make_footer(app);
  }

  std::string make_description(const CLI::App* app) const override {
    std::string text;
    for (const std::string& paragraph : CLI::detail::split(app->get_description(), '\n')) {
      text += "\n" + wrapped(paragraph, 0);
    }
    return text;
  }

  std::string make_option(const CLI::Option* option, bool /*is_positional*/) const override {
    std::string line = "  " + synopsis_of(*option);
    line += line.size() + 2 > kHelpColumn ? "\n" + std::string(kHelpColumn, ' ')
                                          : std::string(kHelpColumn - line.size(), ' ');
    return line + wrapped(help_of(*option), kHelpColumn);
  }

  std::string make_footer(const CLI::App* app) const override {
    std::string text = "\nExamples:\n";
    for (const auto& [command_line, purpose] : examples_of(*app)) {
      text += fmt::format("  {}\n      {}", command_line, wrapped(purpose, 6));
    }
    return text;
  }
};

}  // namespace

std::shared_ptr<CLI::Formatter> help_formatter() {
  return std::make_shared<HelpFormatter>();
}

std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t colon = type.find(':');
  if (colon == std::string::npos) return {};
  return CLI::detail::split(type.substr(colon + 1), ',');
}

std::string synopsis_of(const CLI::Option& option) {
  if (!option.nonpositional()) return option.get_name();
  std::string label = option.get_snames().empty() ? "    " : "-" + option.get_snames()[0] + ", ";
  label += option.get_name();
  return placeholder_of(option).empty() ? label : label + " " + placeholder_of(option);
}

std::string help_of(const CLI::Option& option) {
  const std::string choices = alternatives(choices_of(option));
  return option.get_description() + (choices.empty() ? "" : " [" + choices + "]");
}

std::string usage_of(const CLI::App& app) {
  std::string usage = fmt::format("jitagent {} [OPTIONS]", app.get_name());
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional()) usage += " " + CLI::Formatter().make_option_usage(option);
  }
  return usage + (app.get_prefix_command() ? " [-- COMMAND...]" : "");
}

// The footer holds two lines for each example.
std::vector<std::pair<std::string, std::string>> examples_of(const CLI::App& app) {
  const std::vector<std::string> lines = CLI::detail::split(app.get_footer(), '\n');
  std::vector<std::pair<std::string, std::string>> examples;
  for (size_t i = 0; i + 1 < lines.size(); i += 2) examples.emplace_back(lines[i], lines[i + 1]);
  return examples;
}

std::string summary_of(const CLI::App& app) {
  return app.get_description().substr(0, app.get_description().find('\n'));
}

std::string alternatives(const std::vector<std::string>& words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
    text += words[i];
  }
  return text;
}

}  // namespace jitagent::cli
