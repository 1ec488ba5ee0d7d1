#include "tools/cli/help.h"

#include <fmt/core.h>

#include <algorithm>

namespace jitagent::cli {
namespace {

constexpr size_t kWidth = 80;
constexpr size_t kHelpColumn = 26;

// Breaks text that starts at column `indent` into lines that start there too.
std::string wrapped(std::string_view text, size_t indent) {
  const size_t room = kWidth - indent;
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

std::string label_of(const Option& option) {
  std::string label = option.names.starts_with("--") ? "    " : "";
  for (const char character : option.names) {
    label += character;
    if (character == ',') label += ' ';
  }
  return option.placeholder.empty() ? label : label + " " + option.placeholder;
}

std::string entry(std::string_view label, std::string_view help) {
  std::string line = fmt::format("  {}", label);
  line += line.size() + 2 > kHelpColumn ? "\n" + std::string(kHelpColumn, ' ')
                                        : std::string(kHelpColumn - line.size(), ' ');
  return line + wrapped(help, kHelpColumn);
}

std::string entry(const Option& option) {
  if (option.choices.empty()) return entry(label_of(option), option.help);
  return entry(label_of(option), fmt::format("{} [{}]", option.help, alternatives(option.choices)));
}

}  // namespace

std::string alternatives(const std::vector<std::string>& words) {
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " or " : ", ";
    text += words[i];
  }
  return text;
}

std::string command_help(std::string_view name, const Syntax& syntax) {
  std::string usage = fmt::format("Usage: jitagent {} [OPTIONS]", name);
  std::string arguments;
  std::string options;
  for (const Option& option : syntax.options) {
    (option.is_positional() ? arguments : options) += entry(option);
    if (option.is_positional()) {
      usage += option.required ? " " + option.names : " [" + option.names + "]";
    }
  }
  if (syntax.command != nullptr) usage += " [-- COMMAND...]";

  std::string text = fmt::format("{}\n\n{}", usage, wrapped(syntax.summary, 0));
  if (!syntax.description.empty()) text += "\n" + wrapped(syntax.description, 0);
  if (!arguments.empty()) text += "\nArguments:\n" + arguments;
  text += "\nOptions:\n" + options + entry("-h, --help", "Show this help");
  if (!syntax.examples.empty()) text += "\nExamples:\n";
  for (const Example& example : syntax.examples) {
    text += fmt::format("  {}\n      {}", example.command_line, wrapped(example.purpose, 6));
  }
  return text;
}

}  // namespace jitagent::cli
