#include "tools/base/files.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <filesystem>

#include "tools/base/error.h"

namespace jitagent {

FileDescriptor open_regular_file(const std::string& path) {
  // Merely opening a device can have effects, so look first.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return FileDescriptor();
  if (!S_ISREG(status.st_mode)) {
    errno = EINVAL;
    return FileDescriptor();
  }
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

std::optional<std::string> read_text_file(const std::string& path) {
  constexpr size_t kLimit = size_t{1} << 30;  // a sparse file can be larger than memory
  const FileDescriptor file = open_regular_file(path);
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, size_t{64} * 1024> block;
  while (text.size() <= kLimit) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count < 0) break;
    if (count == 0) return text;
    text.append(block.data(), count);
  }
  return std::nullopt;
}

void copy_contents(const FileDescriptor& from, const FileDescriptor& to, std::string_view action) {
  struct stat status {};
  if (fstat(from.get(), &status) != 0) throw Error::from_errno(errno, action);
  for (off_t offset = 0; offset < status.st_size;) {
    const ssize_t count = sendfile(to.get(), from.get(), &offset, status.st_size - offset);
    if (count < 0) throw Error::from_errno(errno, action);
    if (count == 0) break;
  }
}

void copy_to_new_file(const FileDescriptor& from, const std::string& path) {
  const FileDescriptor to(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!to) throw Error::from_errno(errno, "cannot create " + path);
  try {
    copy_contents(from, to, "cannot write " + path);
  } catch (const Error&) {
    unlink(path.c_str());
    throw;
  }
}

Strings list_directory(const std::string& path) {
  Strings names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

std::string directory_name(std::string_view path) {
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

std::string real_path(const std::string& path) {
  std::error_code error;
  return std::filesystem::canonical(path, error);
}

std::string link_target(const std::string& path) {
  std::error_code error;
  return std::filesystem::read_symlink(path, error);
}

std::optional<int32_t> pid_in_name(std::string_view path, std::string_view prefix,
                                   std::string_view suffix) {
  const std::string_view name = base_name(path);
  int32_t pid = 0;
  if (!name.starts_with(prefix) || !name.ends_with(suffix) ||
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), pid).ec !=
          std::errc()) {
    return std::nullopt;
  }
  return pid;
}

}  // namespace jitagent
