#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.h"

namespace jitagent::cli {

enum class Request { kRun, kHelp };

// Stores a subcommand's arguments where its syntax says, or throws a UsageError.
Request parse_arguments(const Syntax& syntax, const std::vector<std::string>& arguments);

}  // namespace jitagent::cli
