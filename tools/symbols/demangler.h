// The C++ runtime's demangler, made safe for any name.
#pragma once

#include <string>

namespace jitagent::symbols {

// Empty for a name that is not valid, or that would take too much time or memory. May start a
// child process, which ends with this one. Not thread-safe.
std::string demangle_cxx(const std::string& mangled);

}  // namespace jitagent::symbols
