// A subcommand declares its options on a CLI11 App. Help and error messages come from those.
#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace jitagent::cli {

enum ExitCode : int {
  kExitSuccess = 0,
  kExitFailure = 1,   // an Error
  kExitUsage = 2,     // a UsageError
  kExitProblems = 3,  // a check ran, and found something
};

class Command {
 public:
  virtual ~Command() = default;
  // Binds options to the command's members. The first line of the app's description is the
  // summary, and each further line a paragraph. An option takes one word each time that it is
  // given: a vector collects them, and otherwise the last wins.
  virtual void describe(CLI::App& app) = 0;
  // Runs once they are filled in. Returns the exit code, or throws an Error.
  virtual int run() = 0;
};

// Lets the command describe itself to an empty app, with the conventions above.
void declare_command(Command& command, CLI::App& app);

// Returns false if the arguments ask for help. Throws a UsageError.
bool parse_arguments(CLI::App& app, const std::vector<std::string>& arguments);

// Takes everything after `--`, or from the first word on that is no option, untouched.
void add_trailing_command(CLI::App& app, std::vector<std::string>& target);

void add_example(CLI::App& app, const std::string& command_line, const std::string& purpose);

// For Option::transform. Each turns what values.h accepts into the plain number that CLI11 stores.
CLI::Validator as_whole_number(uint64_t max = std::numeric_limits<int32_t>::max());
CLI::Validator as_seconds();
CLI::Validator as_frequency();
CLI::Validator as_percent();

// For Option::check. Help lists the words.
CLI::Validator one_of(const std::vector<std::string>& words);

}  // namespace jitagent::cli
