// The subcommands. Each lives in NAME_command.cpp.
#pragma once

#include <memory>

#include "tools/cli/command.h"

namespace jitagent::cli {

struct Subcommand {
  std::string_view name;
  std::unique_ptr<Command> (*make)();
};

// In the order of the help.
std::vector<Subcommand> subcommands();

std::string_view version();

std::unique_ptr<Command> make_record_command();

std::unique_ptr<Command> make_top_command();

std::unique_ptr<Command> make_attach_command();

std::unique_ptr<Command> make_report_command();

std::unique_ptr<Command> make_tree_command();

std::unique_ptr<Command> make_annotate_command();

std::unique_ptr<Command> make_diff_command();

std::unique_ptr<Command> make_export_command();

std::unique_ptr<Command> make_inspect_command();

std::unique_ptr<Command> make_doctor_command();

std::unique_ptr<Command> make_generate_command();

}  // namespace jitagent::cli
