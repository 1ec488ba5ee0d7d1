// From the names that compilers and runtimes write to the names that people read.
#pragma once

#include <string>
#include <string_view>

namespace jitagent::symbols {

// "_ZN3Foo3barEi" gives "Foo::bar(int)". Other names stay as they are.
std::string demangle_native(std::string_view name);

// "Ljava/lang/String;charAt(I)C", as perf's own JVM agent writes it, gives
// "char java.lang.String.charAt(int)". Other names stay as they are.
std::string demangle_java(std::string_view name);

// Removes what differs between two runs, or between two bodies of one function: the numbers in the
// JVM's lambda and hidden class names, and V8's and .NET's marks for the compiler tier.
std::string stable_name(std::string_view name);

}  // namespace jitagent::symbols
