// Lays out CLI11's help for 80 columns, and reads back what a command declared.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tools/cli/command.h"

namespace jitagent::cli {

std::shared_ptr<CLI::Formatter> help_formatter();

// The first line of the app's description.
std::string summary_of(const CLI::App& app);

// "a, b or c"
std::string alternatives(const std::vector<std::string>& words);

}  // namespace jitagent::cli
