#include "tools/base/output_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <ctime>

#include "tools/base/error.h"
#include "tools/base/progress.h"

namespace jitagent {
namespace {

constexpr int kMaxLinks = 40;

// With its final slash.
std::string directory_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

// A link is written through, not replaced, even when its target does not exist yet.
std::string follow_links(std::string path) {
  std::string target(PATH_MAX, '\0');
  for (int links = 0; links < kMaxLinks; ++links) {
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) break;
    path = target[0] == '/' ? std::string() : directory_of(path);
    path.append(target, 0, length);
  }
  return path;
}

// Such a path may lead to a regular file, but one that somebody holds open.
bool names_descriptor(const std::string& path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

std::string temporary_path_beside(const std::string& path) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return fmt::format("{}.jitagent-{}-{}.tmp", directory_of(path), getpid(), now.tv_nsec);
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (path.empty()) throw UsageError("the output's name is empty", "Name a file, or - for stdout.");
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (path == "-") {
    fd_ = FileDescriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (!exists && errno != ENOENT) {
    fail();
  } else if (exists && (!S_ISREG(status.st_mode) || names_descriptor(path))) {
    fd_ = FileDescriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
  } else {
    if (exists && access(path.c_str(), W_OK) != 0) fail();
    final_path_ = follow_links(path);
    open_temporary();
    if (fd_ && exists) fchmod(fd_.get(), status.st_mode & 0777);
  }
  if (!fd_) fail();
}

OutputFile OutputFile::standard_error() {
  return {"standard error", FileDescriptor(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0))};
}

OutputFile::~OutputFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

// A file without a name leaves nothing behind even when we are killed. Not every file system has
// those, and naming one later needs /proc.
void OutputFile::open_temporary() {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  fd_ = FileDescriptor(open(directory_of(final_path_).c_str(), kFlags | O_TMPFILE, 0666));
  if (fd_ && access(proc_path(fd_).c_str(), F_OK) == 0) return;
  const std::string path = temporary_path_beside(final_path_);
  fd_ = FileDescriptor(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0666));
  if (fd_) temporary_path_ = path;
}

void OutputFile::consume(std::string_view bytes) {
  if (final_path_.empty() && is_terminal()) Progress::erase();
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::write(fd_.get(), rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{fd_.get(), POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (errno != EINTR) {
      fail();
    }
  }
}

void OutputFile::commit() {
  flush();
  if (!final_path_.empty() && temporary_path_.empty()) {
    const std::string path = temporary_path_beside(final_path_);
    if (linkat(AT_FDCWD, proc_path(fd_).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail();
    }
    temporary_path_ = path;
  }
  // Network file systems report a full disk only here.
  if (close(fd_.release()) != 0) fail();
  if (!final_path_.empty() && rename(temporary_path_.c_str(), final_path_.c_str()) != 0) fail();
  temporary_path_.clear();
}

bool OutputFile::is_terminal() const {
  return isatty(fd_.get()) != 0;
}

void OutputFile::fail() const {
  const int error_number = errno;
  const char* cure = "Choose another place for the output.";
  if (error_number == ENOENT) cure = "Create the directory first.";
  if (error_number == ENOSPC || error_number == EDQUOT)
    cure = "Free some space, or write elsewhere.";
  throw Error::from_errno(error_number, "cannot write " + name_, cure);
}

}  // namespace jitagent
