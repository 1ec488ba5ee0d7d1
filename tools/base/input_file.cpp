#include "tools/base/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "tools/base/error.h"
#include "tools/base/file_descriptor.h"

namespace jitagent {
namespace {

constexpr const char* kStandardInput = "standard input";
constexpr size_t kStartSize = 16;
constexpr size_t kFirstCapacity = size_t{1} << 20;

Error cannot_read(const std::string& path) {
  const int error_number = errno;
  return Error::from_errno(
      error_number, "cannot read " + path,
      error_number == EACCES ? "Run jitagent as the file's owner, or make the file readable." : "");
}

struct stat status_of(int fd, const std::string& path) {
  struct stat status {};
  if (fd < 0 || fstat(fd, &status) != 0) throw cannot_read(path);
  return status;
}

}  // namespace

struct InputFile::Contents {
  ~Contents() {
    if (mapped_size != 0) munmap(mapping, mapped_size);
  }

  void map(int fd, size_t size) {
    if (size == 0) return;
    mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED) throw cannot_read(path);
    mapped_size = size;
    backed_by_file = true;
    bytes = {static_cast<const uint8_t*>(mapping), size};
  }

  // mremap grows the buffer without copying it, so a pipe costs its size and no more.
  void grow() {
    const size_t size = std::max(kFirstCapacity, 2 * mapped_size);
    void* grown = mapped_size == 0 ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                   : mremap(mapping, mapped_size, size, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) {
      throw Error(path + " does not fit in memory", "Save it to a file, and name that instead.");
    }
    mapping = grown;
    mapped_size = size;
  }

  void load(int fd, const StartCheck& check_start) {
    for (size_t size = 0;;) {
      if (size == mapped_size) grow();
      auto* buffer = static_cast<uint8_t*>(mapping);
      const ssize_t count = read(fd, buffer + size, mapped_size - size);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw cannot_read(path);
      const bool checked = size >= kStartSize;
      size += count;
      bytes = {buffer, size};
      if (count == 0) return;
      if (check_start && !checked && size >= kStartSize) check_start(ByteReader(bytes, path));
    }
  }

  std::string path;
  Bytes bytes;
  void* mapping = nullptr;
  size_t mapped_size = 0;
  bool backed_by_file = false;
  std::vector<uint8_t> copy;
};

InputFile::InputFile(std::string path) : contents_(std::make_unique<Contents>()) {
  contents_->path = std::move(path);
}
InputFile::InputFile(InputFile&&) noexcept = default;
InputFile& InputFile::operator=(InputFile&&) noexcept = default;
InputFile::~InputFile() = default;

InputFile InputFile::open(const std::string& path, const StartCheck& check_start) {
  InputFile file(path == "-" ? kStandardInput : path);
  const FileDescriptor fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  const struct stat status = status_of(fd.get(), file.path());
  if (S_ISREG(status.st_mode)) {
    file.contents_->map(fd.get(), status.st_size);
  } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    file.contents_->load(fd.get(), check_start);
  } else {
    throw Error(file.path() + (S_ISDIR(status.st_mode) ? " is a directory" : " is a device"),
                "Name a file or a pipe.");
  }
  return file;
}

InputFile InputFile::open_regular(const std::string& path) {
  // Merely opening a device can have effects, so look first.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw cannot_read(path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " is not a regular file");
  const FileDescriptor fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  InputFile file(path);
  file.contents_->map(fd.get(), status_of(fd.get(), path).st_size);
  return file;
}

InputFile InputFile::from_bytes(std::string path, Bytes bytes) {
  InputFile file(std::move(path));
  file.contents_->copy.assign(bytes.begin(), bytes.end());
  file.contents_->bytes = file.contents_->copy;
  return file;
}

const std::string& InputFile::path() const {
  return contents_->path;
}

bool InputFile::is_named_file() const {
  return contents_->backed_by_file && path() != kStandardInput;
}

Bytes InputFile::bytes() const {
  return contents_->bytes;
}

void InputFile::evict(uint64_t file_offset, uint64_t size) const {
  if (!contents_->backed_by_file || file_offset >= contents_->mapped_size) return;
  const uint64_t end = file_offset + std::min<uint64_t>(size, contents_->mapped_size - file_offset);
  const uint64_t begin = file_offset - file_offset % sysconf(_SC_PAGESIZE);
  madvise(static_cast<uint8_t*>(contents_->mapping) + begin, end - begin, MADV_DONTNEED);
}

}  // namespace jitagent
