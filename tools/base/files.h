// Reading files and directories that another program named or made. Nothing here blocks on a pipe
// or opens a device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/base/file_descriptor.h"
#include "tools/base/text.h"

namespace jitagent {

// Empty, with errno set, unless the path leads to a regular file that we may read.
FileDescriptor open_regular_file(const std::string& path);
// The whole of a regular file or of one in /proc, whose size is not known beforehand.
std::optional<std::string> read_text_file(const std::string& path);
// Copies the whole of one regular file to another. `action` starts the Error's text.
void copy_contents(const FileDescriptor& from, const FileDescriptor& to, std::string_view action);

// The copy is private. Nothing is left of it after an Error.
void copy_to_new_file(const FileDescriptor& from, const std::string& path);

// The names in a directory, in no order; none when it cannot be read.
Strings list_directory(const std::string& path);

// "/a" for "/a/b", and "." for "b".
std::string directory_name(std::string_view path);
// Absolute and free of links; empty when there is no such file.
std::string real_path(const std::string& path);
// Empty when the path is no symbolic link.
std::string link_target(const std::string& path);

// The number that follows `prefix` in a file's name, if the name also ends in `suffix`.
std::optional<int32_t> pid_in_name(std::string_view path, std::string_view prefix,
                                   std::string_view suffix);
// The pid in jit-PID.dump. Some runtimes put more after it, as in jit-PID-SUFFIX.dump.
inline std::optional<int32_t> pid_of_dump(std::string_view path) {
  return pid_in_name(path, "jit-", ".dump");
}

}  // namespace jitagent
