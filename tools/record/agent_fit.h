// Finds out from the files alone whether an agent can be loaded into a program.
#pragma once

#include <optional>
#include <string>

#include "tools/base/error.h"
#include "tools/record/target.h"

namespace jitagent::record {

// Both give the reason why not, with its cure. What cannot be read counts as fitting.
std::optional<Error> find_misfit(const std::string& agent, const Target& target);
std::optional<Error> find_misfit(const std::string& agent, const std::string& program);

}  // namespace jitagent::record
