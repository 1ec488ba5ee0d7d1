// Small questions to the operating system, and the text handling that they need.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jitagent::record {

using Words = std::vector<std::string>;

// The pieces between any of the `separators`, without the empty ones.
Words split(std::string_view text, std::string_view separators);
std::string join(const Words& words, std::string_view separator);
bool contains(std::string_view text, std::string_view part);
// The number that `text` starts with, after blanks.
std::optional<int64_t> leading_number(std::string_view text);

std::string directory_name(std::string_view path);
// Absolute and free of links; empty when there is no such file.
std::string real_path(const std::string& path);
std::string link_target(const std::string& path, int directory_fd = AT_FDCWD);

// A regular file or one in /proc, up to 64 MiB of it.
std::optional<std::string> read_text(const std::string& path, int directory_fd = AT_FDCWD);
Words list_directory(const std::string& path, int directory_fd = AT_FDCWD);
// Follows no links, since a profiled program may have made some.
void remove_tree(const std::string& path, int directory_fd = AT_FDCWD);
// Copies the whole of one regular file to another. `action` starts the Error's text.
void copy_contents(int from_fd, int to_fd, std::string_view action);

// The value of a "Name:\tvalue" line, as in /proc/PID/status.
std::string status_field(std::string_view status, std::string_view name);
// Whether a bit is set in a hexadecimal mask from there.
bool mask_has_bit(std::string_view mask, unsigned bit);

// Searches PATH unless the name has a slash. Empty when there is no such program.
std::string find_program(const std::string& name);

// Writes "jitagent: TEXT" to standard error, made harmless for a terminal.
void tell(std::string_view text);

class Environment {
 public:
  Environment() = default;
  explicit Environment(const Words& assignments);
  static Environment current();

  // Empty for a variable that is not set.
  std::string get(const std::string& name) const;
  void set(const std::string& name, const std::string& value) { values_[name] = value; }
  void unset(const std::string& name) { values_.erase(name); }
  Words assignments() const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace jitagent::record
