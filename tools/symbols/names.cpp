#include "tools/symbols/names.h"

#include <cctype>

#include "tools/symbols/demangler.h"

namespace jitagent::symbols {

std::string demangle_native(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const std::string mangled(name.substr(0, name.find('@')));
  std::string readable = demangle_cxx(mangled);
  return readable.empty() ? std::string(name) : readable.append(name.substr(mangled.size()));
}

std::string bare_name(std::string_view signature) {
  signature = signature.substr(0, signature.find(" [clone "));
  if (signature.ends_with(") const")) signature.remove_suffix(sizeof " const" - 1);
  // An operator's name holds brackets of its own.
  const size_t word = signature.find("operator");
  const bool is_operator = word != std::string_view::npos &&
                           (word == 0 || signature[word - 1] == ':' || signature[word - 1] == ' ');
  if (!signature.ends_with(')') || is_operator) return "";

  std::string bare;
  size_t depth = 0;
  char previous = ' ';
  for (const char character : signature) {
    // The brackets of ".<init>" belong to the name.
    if (character == '(' || (character == '<' && (depth > 0 || previous != '.'))) {
      ++depth;
    } else if (depth == 0) {
      bare += character;
    } else if (character == ')' || character == '>') {
      --depth;
    }
    previous = character;
  }
  while (bare.ends_with(" const")) bare.resize(bare.size() - (sizeof " const" - 1));
  bare.erase(0, bare.rfind(' ') + 1);
  const bool is_name = !bare.empty() && (std::isalnum(static_cast<uint8_t>(bare[0])) != 0 ||
                                         bare.find_first_of("_$:") == 0);
  return is_name ? bare : "";
}

std::string last_two_parts(std::string_view qualified, std::string_view separator) {
  size_t start = qualified.size();
  for (int part = 0; part < 2; ++part) {
    start = qualified.substr(0, start).rfind(separator);
    if (start == std::string_view::npos) return std::string(qualified);
    if (qualified.substr(0, start).ends_with(separator)) start -= separator.size();
  }
  return std::string(qualified.substr(start + separator.size()));
}

std::string short_native_name(std::string_view name) {
  return last_two_parts(bare_name(name), "::");
}

}  // namespace jitagent::symbols
