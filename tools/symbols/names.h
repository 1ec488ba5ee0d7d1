// From the names that compilers write to the names that people read.
#pragma once

#include <string>
#include <string_view>

namespace jitagent::symbols {

// "_ZN3Foo3barEi" gives "Foo::bar(int)". Other names stay as they are.
std::string demangle_native(std::string_view name);

// A signature's qualified name, without result, parameters and template arguments. Empty for
// what is no signature, such as "vtable stub".
std::string bare_name(std::string_view signature);
// ("a.b.C.f", ".") gives "C.f". A part may start with the separator, as ".ctor" does.
std::string last_two_parts(std::string_view qualified, std::string_view separator);

// "void a::B<int>::f(int) const" gives "B::f". Empty when there is no shorter form.
std::string short_native_name(std::string_view name);

}  // namespace jitagent::symbols
