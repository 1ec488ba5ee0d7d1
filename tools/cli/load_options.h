#pragma once

#include "tools/attribute/load.h"
#include "tools/cli/command.h"

namespace jitagent::cli {

// The options of every command that reads a recording: its input, where to look, and filters.
void add_load_options(CLI::App& app, attribute::LoadOptions& options);

// Throws a UsageError when the output is the recording.
void refuse_to_overwrite_input(const attribute::LoadOptions& options, const std::string& output);

}  // namespace jitagent::cli
