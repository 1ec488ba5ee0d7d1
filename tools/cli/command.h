// What a subcommand tells the command line about itself.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace jitagent::cli {

enum ExitCode : int {
  kExitSuccess = 0,
  kExitFailure = 1,   // an Error
  kExitUsage = 2,     // a UsageError
  kExitProblems = 3,  // a check ran, and found something
};

// Each stores the text of an argument, or throws a UsageError that says what was expected.
void parse_value(const std::string& text, std::string& target);
void parse_value(const std::string& text, double& target);
uint64_t parse_unsigned(const std::string& text, uint64_t max);  // decimal, or hex after 0x

template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
void parse_value(const std::string& text, Integer& target) {
  target = static_cast<Integer>(parse_unsigned(text, std::numeric_limits<Integer>::max()));
}

template <typename Value>
void parse_value(const std::string& text, std::optional<Value>& target) {
  parse_value(text, target.emplace());
}

template <typename Value>
void parse_value(const std::string& text, std::vector<Value>& target) {
  parse_value(text, target.emplace_back());
}

struct Option {
  using Store = std::function<void(const std::string&)>;

  Option& require() {
    required = true;
    return *this;
  }
  Option& one_of(std::vector<std::string> words) {
    choices = std::move(words);
    return *this;
  }

  bool is_positional() const { return !names.starts_with('-'); }

  std::string names;        // "-i,--input", or "DUMP" for a positional argument
  std::string placeholder;  // "FILE"; empty for a flag or a positional argument
  std::string help;
  Store store;  // called for each occurrence
  bool required = false;
  std::vector<std::string> choices;
};

struct Example {
  std::string command_line;
  std::string purpose;
};

// A subcommand's arguments and help. Targets keep their value when their option is absent.
struct Syntax {
  Option& flag(std::string names, bool& target, std::string help);
  Option& custom(std::string names, std::string placeholder, Option::Store store, std::string help);

  // The target is a string, a number that is not negative, an optional, or a vector that collects
  // repeated uses. Otherwise the last use wins.
  template <typename Target>
  Option& value(std::string names, std::string placeholder, Target& target, std::string help) {
    Option::Store store = [&target](const std::string& text) { parse_value(text, target); };
    return custom(std::move(names), std::move(placeholder), std::move(store), std::move(help));
  }

  template <typename Target>
  Option& positional(std::string name, Target& target, std::string help) {
    return value(std::move(name), "", target, std::move(help));
  }

  // Takes everything after `--`, or from the first word on that is no option, untouched.
  void trailing_command(std::vector<std::string>& target) { command = &target; }

  void example(std::string command_line, std::string purpose) {
    examples.push_back({std::move(command_line), std::move(purpose)});
  }

  std::string summary;      // one line, for the list of commands
  std::string description;  // paragraphs, each on one line; help wraps them
  std::deque<Option> options;
  std::vector<std::string>* command = nullptr;
  std::vector<Example> examples;
};

class Command {
 public:
  virtual ~Command() = default;
  // Binds options to the command's members.
  virtual void describe(Syntax& syntax) = 0;
  // Runs once they are filled in. Returns the exit code, or throws an Error.
  virtual int run() = 0;
};

}  // namespace jitagent::cli
