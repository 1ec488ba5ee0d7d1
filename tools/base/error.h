// How the command's parts fail, and how they tell the user about it.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace jitagent {

// Something the user can act on: bad input, a missing file, a full disk. what() is the cause, with
// the file and the offset in front where there is one.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, const std::string& cure = {})
      : std::runtime_error(cause), cure_(cure) {}

  // "PATH, offset 0x4f0: CAUSE"
  static Error at(std::string_view path, uint64_t file_offset, std::string_view cause,
                  const std::string& cure = {});
  // "ACTION: No such file or directory"
  static Error from_errno(int error_number, std::string_view action, const std::string& cure = {});

  // What to do about it; may be empty.
  std::string cure() const { return cure_.what(); }

 private:
  std::runtime_error cure_;  // unlike a string, copied without throwing
};

// The command line is wrong. The command points to its help, and exits with 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Whoever read our output has gone, as `head` does. The command ends without a word.
class OutputClosed : public std::exception {};

// All three write to standard error, made harmless for a terminal. Line breaks in a cure are kept.
void print_error(const Error& error);
void print_warning(std::string_view cause, std::string_view cure = {});
void print_note(std::string_view text);

}  // namespace jitagent
