#include "tools/base/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "tools/base/progress.h"
#include "tools/base/text.h"

namespace jitagent {
namespace {

void print_message(std::string_view prefix, std::string_view cause, std::string_view cure) {
  std::string text = fmt::format("{}{}\n", prefix, printable(cause));
  while (!cure.empty()) {
    const size_t line_length = std::min(cure.find('\n'), cure.size());
    text += fmt::format("  {}\n", printable(cure.substr(0, line_length)));
    cure.remove_prefix(std::min(line_length + 1, cure.size()));
  }
  Progress::erase();
  std::fputs(text.c_str(), stderr);
}

}  // namespace

Error Error::at(std::string_view path, uint64_t file_offset, std::string_view cause,
                const std::string& cure) {
  return Error(fmt::format("{}, offset {:#x}: {}", path, file_offset, cause), cure);
}

Error Error::from_errno(int error_number, std::string_view action, const std::string& cure) {
  return Error(fmt::format("{}: {}", action, std::strerror(error_number)), cure);
}

void print_error(const Error& error) {
  print_message("jitagent: ", error.what(), error.cure());
}

void print_warning(std::string_view cause, std::string_view cure) {
  print_message("jitagent: warning: ", cause, cure);
}

void print_note(std::string_view text) {
  print_message("jitagent: ", text, {});
}

}  // namespace jitagent
