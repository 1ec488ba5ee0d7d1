#include "agent/jvmti/java_names.h"

#include <algorithm>
#include <span>
#include <utility>

#include "agent/common/unicode.h"
#include "libopagent.h"

namespace jitagent::jvmti {
namespace {

std::string_view primitive_name(char code) {
  switch (code) {
    case 'B':
      return "byte";
    case 'C':
      return "char";
    case 'D':
      return "double";
    case 'F':
      return "float";
    case 'I':
      return "int";
    case 'J':
      return "long";
    case 'S':
      return "short";
    case 'V':
      return "void";
    case 'Z':
      return "boolean";
    default:
      return "?";
  }
}

// Removes the first type from `descriptor` and appends its Java form.
void append_type(std::string& out, std::string_view& descriptor) {
  const size_t dimensions = std::min(descriptor.find_first_not_of('['), descriptor.size());
  descriptor.remove_prefix(dimensions);
  if (descriptor.starts_with('L')) {
    const size_t end = std::min(descriptor.find(';'), descriptor.size());
    const std::string_view name = descriptor.substr(1, end - 1);
    out += name;
    for (char& c : std::span(out).last(name.size())) c = c == '/' ? '.' : c;
    descriptor.remove_prefix(std::min(end + 1, descriptor.size()));
  } else if (!descriptor.empty()) {
    out += primitive_name(descriptor[0]);
    descriptor.remove_prefix(1);
  }
  for (size_t i = 0; i < dimensions; ++i) out += "[]";
}

}  // namespace

std::string for_dump(std::string text) {
  if (!agent::is_ascii(text)) agent::append_modified_utf8(text, std::exchange(text, {}));
  if (text.size() <= OP_MAX_NAME_LENGTH) return text;
  size_t end = OP_MAX_NAME_LENGTH - 3;
  while ((text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

std::string method_name(std::string_view class_signature, std::string_view name,
                        std::string_view descriptor) {
  std::string parameters;
  parameters.reserve(descriptor.size());
  if (descriptor.starts_with('(')) descriptor.remove_prefix(1);
  // Type by type, because a class name may hold a parenthesis.
  while (!descriptor.empty() && descriptor[0] != ')') {
    if (!parameters.empty()) parameters += ", ";
    append_type(parameters, descriptor);
  }
  if (!descriptor.empty()) descriptor.remove_prefix(1);

  std::string text;
  text.reserve(descriptor.size() + class_signature.size() + name.size() + parameters.size() + 16);
  append_type(text, descriptor);
  text += ' ';
  append_type(text, class_signature);
  text += '.';
  text += name;
  text += '(';
  text += parameters;
  text += ')';
  return for_dump(std::move(text));
}

std::string source_path(std::string_view class_signature, std::string_view file_name) {
  std::string_view package = class_signature.substr(class_signature.starts_with('L') ? 1 : 0);
  size_t slash = package.rfind('/');
  // Up to JDK 14 a VM-anonymous class is named Host/1234 or Host/0x1234.
  const bool anonymous = slash != package.npos && slash != 0 && slash + 1 < package.size() &&
                         package[slash + 1] >= '0' && package[slash + 1] <= '9';
  if (anonymous) slash = package.rfind('/', slash - 1);
  // Other compilers than javac may record a whole path.
  const bool has_path = file_name.find('/') != file_name.npos;
  package = slash == package.npos || has_path ? "" : package.substr(0, slash + 1);

  std::string path;
  path.reserve(package.size() + file_name.size());
  path += package;
  path += file_name;
  return for_dump(std::move(path));
}

}  // namespace jitagent::jvmti
