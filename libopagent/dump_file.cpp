#include "libopagent/dump_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "libopagent/dump_clock.h"

namespace jitagent::opagent {
namespace {

constexpr size_t kSmallestPage = 4096;
constexpr char kZeros[kSmallestPage] = {};

// Direct system calls: a sanitizer in the host would report the unreadable code that callers may
// pass, and the wrappers' cancellation handling is measurable here.
ssize_t write_at(int fd, const iovec* pieces, size_t count, uint64_t offset) {
  return syscall(SYS_pwritev, long{fd}, pieces, count, static_cast<unsigned long>(offset),
                 static_cast<unsigned long>(offset >> 32));
}

iovec piece(const void* bytes, uint64_t size) {
  return {const_cast<void*>(bytes), static_cast<size_t>(size)};
}

// A write that starts at or past this limit raises SIGXFSZ, and the host may lower it at any time.
uint64_t file_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
#if defined(SYS_getrlimit) && defined(__LP64__)
  // Half the cost of prlimit64, which libc's getrlimit calls.
  if (syscall(SYS_getrlimit, long{RLIMIT_FSIZE}, &limit) == 0) return limit.rlim_cur;
#endif
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

// Writes a page at a time, so that an unreadable page costs only its own bytes.
int write_pagewise(int fd, const char* bytes, uint64_t size, uint64_t offset) {
  for (uint64_t done = 0; done < size;) {
    const char* from = bytes != nullptr ? bytes + done : kZeros;
    const size_t in_page = bytes != nullptr ? reinterpret_cast<uintptr_t>(from) % kSmallestPage : 0;
    iovec part = piece(from, std::min<uint64_t>(size - done, kSmallestPage - in_page));
    ssize_t written = write_at(fd, &part, 1, offset + done);
    if (written < 0 && errno == EFAULT) {
      part = piece(kZeros, part.iov_len);
      written = write_at(fd, &part, 1, offset + done);
    }
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return written < 0 ? errno : EIO;
    done += written;
  }
  return 0;
}

}  // namespace

int DumpFile::adopt(int fd, const char* path) {
  struct stat status {};
  fd_ = -1;
  marker_ = nullptr;
  torn_ = lock_is_stuck_ = false;
  if (fstat(fd, &status) != 0) {
    const int error = errno;
    ::close(fd);
    return error;
  }
  device_ = status.st_dev;
  inode_ = status.st_ino;
  size_ = status.st_size;
  snprintf(path_, sizeof path_, "%s", path);
  return take_descriptor(fd);
}

// All writes are positioned, so the file position is free to mark the descriptor as ours. Reading
// it back is the cheapest way to notice that the host has closed it and reused the number.
off_t DumpFile::signature() const {
  constexpr off_t kBase = off_t{1} << 30;
  return kBase + static_cast<off_t>(inode_ * 2654435761U % kBase);
}

bool DumpFile::owns_descriptor() const {
  return fd_ >= 0 && lseek(fd_, 0, SEEK_CUR) == signature();
}

int DumpFile::take_descriptor(int fd) {
  // Away from the standard streams and the numbers that hosts reuse first, yet inside the first
  // descriptor table: growing that stalls a threaded process for milliseconds.
  constexpr int kQuietDescriptor = 56;
  fd_ = fcntl(fd, F_DUPFD_CLOEXEC, kQuietDescriptor);
  if (fd_ < 0) fd_ = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int error = fd_ < 0 || lseek(fd_, signature(), SEEK_SET) < 0 ? errno : 0;
  ::close(fd);
  if (error != 0 && fd_ >= 0) {
    ::close(fd_);
    fd_ = -1;
  }
  return error;
}

int DumpFile::regain_descriptor() {
  if (owns_descriptor()) return 0;
  fd_ = -1;
  const int fd = open(path_, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return errno == EMFILE || errno == ENFILE ? errno : EBADF;
  struct stat status {};
  // A new file can get the inode number of a deleted dump, so its size is checked too.
  if (fstat(fd, &status) != 0 || status.st_dev != device_ || status.st_ino != inode_ ||
      !S_ISREG(status.st_mode) || static_cast<uint64_t>(status.st_size) < size_) {
    ::close(fd);
    return EBADF;
  }
  return take_descriptor(fd);
}

void DumpFile::close() {
  if (marker_ != nullptr) munmap(marker_, kSmallestPage);
  if (owns_descriptor()) ::close(fd_);
  marker_ = nullptr;
  fd_ = -1;
}

int DumpFile::map_marker() {
  void* marker = mmap(nullptr, kSmallestPage, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd_, 0);
  if (marker == MAP_FAILED) return errno;
  // A child must not seem to own a dump that goes on describing its parent.
  madvise(marker, kSmallestPage, MADV_DONTFORK);
  marker_ = marker;
  return 0;
}

int DumpFile::lock() {
  if (const int error = regain_descriptor()) return error;
  // opjitconv holds the lock while it copies the file. If it hangs, the host must not: write
  // without the lock, which at worst tears the end of that copy, and do not wait for it again.
  constexpr uint64_t kPatienceNs = 2'000'000'000;
  const uint64_t deadline_ns = lock_is_stuck_ ? 0 : monotonic_ns() + kPatienceNs;
  while ((lock_is_stuck_ = flock(fd_, LOCK_EX | LOCK_NB) != 0) && errno == EWOULDBLOCK &&
         monotonic_ns() < deadline_ns) {
    const timespec pause{0, 200'000};
    nanosleep(&pause, nullptr);
  }
  struct stat status {};
  if (!torn_ && fstat(fd_, &status) == 0) size_ = status.st_size;
  return 0;
}

void DumpFile::unlock() const {
  flock(fd_, LOCK_UN);
}

int DumpFile::append(const Batch& batch, uint64_t max_size, uint64_t kept_free) {
  if (size_ + batch.size() + kept_free > std::min(max_size, file_size_limit())) return EFBIG;
  if (const int error = regain_descriptor()) return error;
  if (torn_ && ftruncate(fd_, static_cast<off_t>(size_)) != 0) return errno;
  torn_ = false;

  iovec pieces[4];
  size_t count = 0;
  pieces[count++] = piece(batch.head.data(), batch.head.size());
  if (batch.code != nullptr || batch.code_size == 0) {
    const bool zeros_fit = batch.zeros <= sizeof kZeros;
    if (batch.code_size != 0) pieces[count++] = piece(batch.code, batch.code_size);
    if (zeros_fit && batch.zeros != 0) pieces[count++] = piece(kZeros, batch.zeros);
    if (zeros_fit && !batch.tail.empty())
      pieces[count++] = piece(batch.tail.data(), batch.tail.size());
  }
  const uint64_t written = std::max<ssize_t>(write_at(fd_, pieces, count, size_), 0);
  if (written != batch.size()) {
    if (const int error = write_rest(batch, written)) {
      torn_ = ftruncate(fd_, static_cast<off_t>(size_)) != 0;
      return error;
    }
  }
  size_ += batch.size();
  return 0;
}

int DumpFile::write_rest(const Batch& batch, uint64_t written) const {
  const iovec parts[] = {piece(batch.head.data(), batch.head.size()),
                         piece(batch.code, batch.code_size), piece(nullptr, batch.zeros),
                         piece(batch.tail.data(), batch.tail.size())};
  uint64_t start = 0;
  for (const iovec& part : parts) {
    const uint64_t skipped = std::min<uint64_t>(std::max(written, start) - start, part.iov_len);
    const char* bytes = static_cast<const char*>(part.iov_base);
    const int error = write_pagewise(fd_, bytes != nullptr ? bytes + skipped : nullptr,
                                     part.iov_len - skipped, size_ + start + skipped);
    if (error != 0) return error;
    start += part.iov_len;
  }
  return 0;
}

int DumpFile::overwrite(uint64_t offset, std::string_view bytes) const {
  return write_pagewise(fd_, bytes.data(), bytes.size(), offset);
}

int DumpFile::read(uint64_t offset, char* to, size_t size) {
  if (const int error = regain_descriptor()) return error;
  for (size_t done = 0; done < size;) {
    const ssize_t got = pread(fd_, to + done, size - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return got < 0 ? errno : EIO;
    done += got;
  }
  return 0;
}

}  // namespace jitagent::opagent
