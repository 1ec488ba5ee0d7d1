#pragma once

#include "tools/cli/command.h"
#include "tools/profile/load.h"

namespace jitagent::cli {

// The options of every command that reads a recording: its input, where to look, and filters.
void add_load_options(Syntax& syntax, profile::LoadOptions& options);

// Throws a UsageError when the output is the recording.
void refuse_to_overwrite_input(const profile::LoadOptions& options, const std::string& output);

}  // namespace jitagent::cli
