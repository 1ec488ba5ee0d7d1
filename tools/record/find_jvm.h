// Finds processes as people name them.
#pragma once

#include <string>
#include <vector>

#include "tools/record/target.h"

namespace jitagent::record {

// `name` is a pid, or the main class or jar of exactly one JVM. Throws an Error that lists the
// candidates otherwise.
Target find_target(const std::string& name);
// Each name may be several, separated by commas. No process comes twice.
std::vector<Target> find_targets(const Strings& names);

// Whether `name` is the class, module/class or jar `main`, in full or in short.
bool names_main(std::string_view name, std::string_view main);

}  // namespace jitagent::record
