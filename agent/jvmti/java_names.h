// The JVM's descriptors as a Java programmer would write them. Input is modified UTF-8, output
// UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace jitagent::jvmti {

// Makes real UTF-8, and cuts a text that is longer than a dump allows.
std::string for_dump(std::string text);

// "La/b/C;", "f", "([Ljava/lang/String;I)I" gives "int a.b.C.f(java.lang.String[], int)".
std::string method_name(std::string_view class_signature, std::string_view name,
                        std::string_view descriptor);

// "La/b/C$D;", "C.java" gives "a/b/C.java".
std::string source_path(std::string_view class_signature, std::string_view file_name);

}  // namespace jitagent::jvmti
