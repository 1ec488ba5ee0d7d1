#pragma once

#include <unistd.h>

#include <string>
#include <utility>

namespace jitagent {

// Owns a file descriptor, or nothing when that is negative.
class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() {
    if (fd_ >= 0) close(fd_);
  }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// A path that leads to the open file, even one that has no name.
inline std::string proc_path(const FileDescriptor& fd) {
  return "/proc/self/fd/" + std::to_string(fd.get());
}

}  // namespace jitagent
