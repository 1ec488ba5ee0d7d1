#pragma once

#include "tools/cli/command.h"
#include "tools/profile/load.h"

namespace jitagent::cli {

// The options of every command that reads a recording: its input, where to look, and filters.
void add_load_options(Syntax& syntax, profile::LoadOptions& options);

}  // namespace jitagent::cli
