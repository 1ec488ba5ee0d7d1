#include "tools/runtimes/java_names.h"

#include <algorithm>
#include <array>
#include <optional>

#include "tools/symbols/names.h"

namespace jitagent::runtimes {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr size_t kNotFound = std::string_view::npos;

// Consumes one type of a JVM descriptor.
std::optional<std::string> take_java_type(std::string_view& text) {
  constexpr std::string_view kLetters = "BCDFIJSZV";
  constexpr std::array kPrimitives = {"byte", "char",  "double",  "float", "int",
                                      "long", "short", "boolean", "void"};
  const size_t dimensions = text.find_first_not_of('[');
  if (dimensions == kNotFound) return std::nullopt;
  text.remove_prefix(dimensions);
  std::string type;
  if (const size_t primitive = kLetters.find(text[0]); primitive != kNotFound) {
    type = kPrimitives[primitive];
    text.remove_prefix(1);
  } else if (const size_t end = text.find(';'); text[0] == 'L' && end != kNotFound) {
    type = text.substr(1, end - 1);
    std::replace(type.begin(), type.end(), '/', '.');
    text.remove_prefix(end + 1);
  } else {
    return std::nullopt;
  }
  for (size_t i = 0; i < dimensions; ++i) type += "[]";
  return type;
}

std::optional<std::string> parse_java_method(std::string_view text) {
  std::optional<std::string> name = text.starts_with('L') ? take_java_type(text) : std::nullopt;
  const size_t parenthesis = text.find('(');
  if (!name || parenthesis == kNotFound) return std::nullopt;
  name->append(".").append(text.substr(0, parenthesis + 1));
  text.remove_prefix(parenthesis + 1);
  while (!text.starts_with(')')) {
    const std::optional<std::string> parameter = take_java_type(text);
    if (!parameter) return std::nullopt;
    name->append(name->ends_with('(') ? "" : ", ").append(*parameter);
  }
  text.remove_prefix(1);
  const std::optional<std::string> result = take_java_type(text);
  if (!result || !text.empty()) return std::nullopt;
  return *result + " " + *name + ")";
}

// The length of `prefix` and the run of `characters` after it, or 0 when either is missing.
size_t match(std::string_view text, std::string_view prefix, std::string_view characters) {
  if (!text.starts_with(prefix)) return 0;
  const size_t end = std::min(text.find_first_not_of(characters, prefix.size()), text.size());
  return end > prefix.size() ? end : 0;
}

// The length of the part at the start of `rest` that is particular to one run:
//   Foo$$Lambda[$14][.0x0000000800c03000]   Foo$$Lambda[$1][.1831932724] LambdaForm$MH[.1831932724]
size_t run_specific_length(std::string_view before, std::string_view rest) {
  constexpr size_t kAddressLength = 3 + 16;
  if (before.ends_with("$$Lambda") && rest[0] == '$') return match(rest, "$", kDigits);
  if (rest[0] != '.' && rest[0] != '/') return 0;
  const std::string_view separator = rest.substr(0, 1);
  if (1 + match(rest.substr(1), "0x", kHexDigits) == kAddressLength) return kAddressLength;
  const size_t length = match(rest, separator, kDigits);
  if (length == 0) return 0;
  const std::string_view class_name = before.substr(before.find_last_of(" ./(") + 1);
  if (!class_name.ends_with("$$Lambda") && !class_name.starts_with("LambdaForm$")) return 0;
  return std::max(length, 1 + match(rest.substr(1), "0x", kHexDigits));
}

}  // namespace

std::string readable_java_name(std::string_view name) {
  std::optional<std::string> readable = parse_java_method(name);
  return readable ? std::move(*readable) : std::string(name);
}

std::string stable_java_name(std::string_view name) {
  if (name.find("Lambda") == kNotFound && name.find("0x") == kNotFound) return std::string(name);
  std::string stable;
  while (!name.empty()) {
    const size_t length = run_specific_length(stable, name);
    if (length == 0) stable += name[0];
    name.remove_prefix(std::max<size_t>(length, 1));
  }
  return stable;
}

std::string short_java_name(std::string_view name) {
  return symbols::last_two_parts(symbols::bare_name(name), ".");
}

}  // namespace jitagent::runtimes
