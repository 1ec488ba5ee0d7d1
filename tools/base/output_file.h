// Buffered output that never leaves half a file.
#pragma once

#include <string>
#include <string_view>

#include "tools/base/file_descriptor.h"
#include "tools/base/sink.h"

namespace jitagent {

// A regular file appears, or replaces an older one, only in commit(). "-" (standard output),
// devices and FIFOs are written as they are. Failures are Errors, or OutputClosed.
class OutputFile : public Sink {
 public:
  explicit OutputFile(const std::string& path);
  static OutputFile standard_error();
  ~OutputFile() override;

  // Call once, after the last write.
  void commit();

  bool is_terminal() const;

 private:
  void consume(std::string_view bytes) override;
  OutputFile(std::string name, FileDescriptor fd) : name_(std::move(name)), fd_(std::move(fd)) {}

  void open_temporary();
  [[noreturn]] void fail() const;

  std::string name_;            // for messages
  std::string final_path_;      // empty when writing in place
  std::string temporary_path_;  // empty while the file has no name
  FileDescriptor fd_;
};

}  // namespace jitagent
