// The subcommands. Each lives in NAME_command.cpp.
#pragma once

#include <memory>

#include "tools/cli/command.h"

namespace jitagent::cli {

std::unique_ptr<Command> make_record_command();

std::unique_ptr<Command> make_attach_command();

std::unique_ptr<Command> make_report_command();

std::unique_ptr<Command> make_export_command();

std::unique_ptr<Command> make_inspect_command();

std::unique_ptr<Command> make_doctor_command();

}  // namespace jitagent::cli
