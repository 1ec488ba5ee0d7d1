// Names of Java methods, on any JVM.
#pragma once

#include <string>
#include <string_view>

namespace jitagent::runtimes {

// "Ljava/lang/String;charAt(I)C", as perf's own JVM agent writes it, gives
// "char java.lang.String.charAt(int)". Other names stay as they are.
std::string readable_java_name(std::string_view name);

// Removes the numbers that a JVM gives to lambdas and other hidden classes.
std::string stable_java_name(std::string_view name);

// "int java.util.HashMap.hash(java.lang.Object)" gives "HashMap.hash". Empty for a stub.
std::string short_java_name(std::string_view name);

}  // namespace jitagent::runtimes
