// Buffered output that never leaves half a file.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "tools/base/file_descriptor.h"

namespace jitagent {

// A regular file appears, or replaces an older one, only in commit(). "-" (standard output),
// devices and FIFOs are written as they are. Failures are Errors, or OutputClosed.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void put(char character) {
    buffer_.push_back(character);
    if (buffer_.size() >= kBufferSize) flush();
  }
  void write(std::string_view bytes) {
    buffer_.append(bytes);
    if (buffer_.size() >= kBufferSize) flush();
  }
  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    write(fmt::format(format, std::forward<Args>(args)...));
  }

  // Hands over what is buffered, for instance before a warning that should come after it.
  void flush();
  // Call once, after the last write.
  void commit();

  bool is_terminal() const;

 private:
  static constexpr size_t kBufferSize = size_t{64} * 1024;

  void open_temporary();
  [[noreturn]] void fail() const;

  std::string name_;            // for messages
  std::string final_path_;      // empty when writing in place
  std::string temporary_path_;  // empty while the file has no name
  FileDescriptor fd_;
  std::string buffer_;
};

}  // namespace jitagent
