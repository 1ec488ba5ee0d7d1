// The demanglers for C++ and Rust, made safe for any name.
#pragma once

#include <string>

namespace jitagent::symbols {

// Empty for a name that is not valid, or that would take too much time or memory. Thread-safe.
// Takes over SIGVTALRM.
std::string demangle_cxx(const std::string& mangled);

}  // namespace jitagent::symbols
