// The subcommands. Each lives in NAME_command.cpp.
#pragma once

#include <memory>

#include "tools/cli/command.h"

namespace jitagent::cli {

// make_record_command

// make_attach_command

// make_report_command

// make_export_command

std::unique_ptr<Command> make_inspect_command();

// make_doctor_command

}  // namespace jitagent::cli
