// An open dump. It grows by whole batches or not at all, and is never confused with a host's file.
// Functions that return int return 0 or an errno.
#pragma once

#include <sys/types.h>

#include <climits>
#include <cstdint>
#include <string_view>

namespace jitagent::opagent {

// What one append writes, in this order. Code that is null or unreadable becomes zeros.
struct Batch {
  std::string_view head;
  const void* code = nullptr;
  uint64_t code_size = 0;
  uint64_t zeros = 0;
  std::string_view tail = {};

  uint64_t size() const { return head.size() + code_size + zeros + tail.size(); }
};

// Copyable, so that a forked child can keep reading its parent's dump; close() is explicit.
class DumpFile {
 public:
  // Takes `fd`, which is open for reading and writing, also on failure.
  int adopt(int fd, const char* path);
  void close();

  // Maps the file's start as executable, which is how perf finds a dump.
  int map_marker();
  // The marker is not inherited: call this in a forked child.
  void forget_marker() { marker_ = nullptr; }

  // For OProfile's format, whose one file per process has other writers and a reader that locks.
  // Between these two calls size() is the file's true size.
  int lock();
  void unlock() const;

  // Fails with EFBIG rather than leave less than `kept_free` below `max_size` or RLIMIT_FSIZE.
  int append(const Batch& batch, uint64_t max_size, uint64_t kept_free);
  // Only straight after a successful append, which has checked the descriptor and the limit.
  int overwrite(uint64_t offset, std::string_view bytes) const;
  int read(uint64_t offset, char* to, size_t size);

  uint64_t size() const { return size_; }
  const char* path() const { return path_; }

 private:
  int take_descriptor(int fd);
  bool owns_descriptor() const;
  int regain_descriptor();
  off_t signature() const;
  int write_rest(const Batch& batch, uint64_t written) const;

  int fd_ = -1;
  uint64_t size_ = 0;
  bool torn_ = false;  // bytes of a failed batch may lie beyond size_
  bool lock_is_stuck_ = false;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  void* marker_ = nullptr;
  char path_[PATH_MAX] = "";
};

}  // namespace jitagent::opagent
