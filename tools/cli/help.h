#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/command.h"

namespace jitagent::cli {

// What `jitagent NAME --help` prints.
std::string command_help(std::string_view name, const Syntax& syntax);

// "a, b or c"
std::string alternatives(const std::vector<std::string>& words);

}  // namespace jitagent::cli
