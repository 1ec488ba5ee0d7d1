#include "tools/record/system.h"

#include <dirent.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>

#include "tools/base/error.h"
#include "tools/base/file_descriptor.h"
#include "tools/base/text.h"

namespace jitagent::record {

Words split(std::string_view text, std::string_view separators) {
  Words pieces;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) pieces.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::string join(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (!text.empty() && !word.empty()) text += separator;
    text += word;
  }
  return text;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::optional<int64_t> leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return {};
  return number;
}

std::string directory_name(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::string link_target(const std::string& path, int directory_fd) {
  std::string target(PATH_MAX, '\0');
  const ssize_t length = readlinkat(directory_fd, path.c_str(), target.data(), target.size());
  target.resize(std::max<ssize_t>(length, 0));
  return target;
}

std::optional<std::string> read_text(const std::string& path, int directory_fd) {
  constexpr size_t kLimit = size_t{64} << 20;
  struct stat status {};
  if (fstatat(directory_fd, path.c_str(), &status, 0) != 0 || !S_ISREG(status.st_mode)) return {};
  const FileDescriptor fd(
      openat(directory_fd, path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!fd) return {};
  std::string text;
  std::array<char, 16384> buffer{};
  while (text.size() < kLimit) {
    const ssize_t count = read(fd.get(), buffer.data(), buffer.size());
    if (count < 0) return {};
    if (count == 0) break;
    text.append(buffer.data(), count);
  }
  return text;
}

Words list_directory(const std::string& path, int directory_fd) {
  FileDescriptor fd(openat(directory_fd, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  DIR* directory = fd ? fdopendir(fd.get()) : nullptr;
  if (directory == nullptr) return {};
  fd.release();
  Words names;
  while (const dirent* entry = readdir(directory)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(directory);
  return names;
}

void remove_tree(const std::string& path, int directory_fd) {
  const FileDescriptor directory(
      openat(directory_fd, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (directory) {
    for (const auto& name : list_directory(".", directory.get()))
      remove_tree(name, directory.get());
  }
  unlinkat(directory_fd, path.c_str(), directory ? AT_REMOVEDIR : 0);
}

void copy_contents(int from_fd, int to_fd, std::string_view action) {
  struct stat status {};
  if (fstat(from_fd, &status) != 0) throw Error::from_errno(errno, action);
  for (off_t offset = 0; offset < status.st_size;) {
    const ssize_t count = sendfile(to_fd, from_fd, &offset, status.st_size - offset);
    if (count < 0) throw Error::from_errno(errno, action);
    if (count == 0) break;
  }
}

std::string status_field(std::string_view status, std::string_view name) {
  const std::string start = std::string(name) + ":\t";
  for (const std::string& line : split(status, "\n")) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return "";
}

bool mask_has_bit(std::string_view mask, unsigned bit) {
  uint64_t bits = 0;
  std::from_chars(mask.data(), mask.data() + mask.size(), bits, 16);
  return ((bits >> bit) & 1) != 0;
}

std::string find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0;
  };
  if (contains(name, "/")) return is_program(name) ? name : "";
  const char* search_path = getenv("PATH");
  for (std::string path : split(search_path != nullptr ? search_path : "/usr/bin:/bin", ":")) {
    if (is_program(path.append("/").append(name))) return path;
  }
  return "";
}

void tell(std::string_view text) {
  std::fputs(("jitagent: " + printable(text) + "\n").c_str(), stderr);
}

Environment::Environment(const Words& assignments) {
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) continue;
    values_.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
}

Environment Environment::current() {
  Words assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  return Environment(assignments);
}

std::string Environment::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

Words Environment::assignments() const {
  Words assignments;
  for (const auto& [name, value] : values_) assignments.emplace_back(name + "=").append(value);
  return assignments;
}

}  // namespace jitagent::record
