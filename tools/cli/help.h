// Lays out CLI11's help for 80 columns, and reads back what a command declared.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tools/cli/command.h"

namespace jitagent::cli {

std::shared_ptr<CLI::Formatter> help_formatter();

// The first line of the app's description.
std::string summary_of(const CLI::App& app);

// "jitagent inspect [OPTIONS] DUMP"
std::string usage_of(const CLI::App& app);
// Each is a command line and its purpose.
std::vector<std::pair<std::string, std::string>> examples_of(const CLI::App& app);

// "-o, --output FILE"
std::string synopsis_of(const CLI::Option& option);
// The words that one_of() accepts.
std::vector<std::string> choices_of(const CLI::Option& option);
// The description, with those words.
std::string help_of(const CLI::Option& option);

// "a, b or c"
std::string alternatives(const std::vector<std::string>& words);

}  // namespace jitagent::cli
