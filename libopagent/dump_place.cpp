#include "libopagent/dump_place.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "libopagent/wire/oprofile_jitdump.h"

namespace jitagent::opagent {
namespace {

constexpr int kFileFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
constexpr int kDirectoryFlags = O_RDONLY | O_CLOEXEC | O_DIRECTORY;

// Paths are static, under the ProcessLock: together they would overflow a small thread's stack.
using Path = char[PATH_MAX];

// Appends to a path. False when it no longer fits.
template <typename... Values>
bool extend(Path& path, const char* format, Values... values) {
  const size_t used = strlen(path);
  return static_cast<size_t>(snprintf(path + used, PATH_MAX - used, format, values...)) <
         PATH_MAX - used;
}

// Expands %p and makes the last directory, and all from the first %p on, which nobody could make
// beforehand. Missing directories further up are more likely a typing mistake.
int prepare_directory(const char* pattern, Path& path) {
  bool per_process = false;
  path[0] = '\0';
  for (const char* at = pattern; *at != '\0'; ++at) {
    if (*at == '/' && per_process) mkdir(path, S_IRWXU);
    const bool is_pid = at[0] == '%' && at[1] == 'p';
    if (!(is_pid ? extend(path, "%d", getpid()) : extend(path, "%c", *at))) return ENAMETOOLONG;
    per_process |= is_pid;
    at += is_pid ? 1 : 0;
  }
  for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; --end) path[end - 1] = '\0';
  return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : errno;
}

int create_perf_dump_in(const char* parent, std::string_view header, DumpFile& file) {
  static Path directory;
  if (const int error = prepare_directory(parent, directory)) return error;
  // Some perf builds unwind only through files whose path starts with /tmp/jitted-.
  if (!extend(directory, "/jitted-%d-XXXXXX", getpid())) return ENAMETOOLONG;
  if (mkdtemp(directory) == nullptr) return errno;

  static Path path;
  path[0] = '\0';
  int error = extend(path, "%s/jit-%d.dump", directory, getpid()) ? 0 : ENAMETOOLONG;
  if (error == 0) {
    const int fd = open(path, kFileFlags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    error = fd < 0 ? errno : file.adopt(fd, path);
    if (error == 0) error = file.append({header}, OP_UNLIMITED_SIZE, 0);
    if (error == 0) error = file.map_marker();
    if (error != 0 && fd >= 0) {
      file.close();
      unlink(path);
    }
  }
  if (error != 0) rmdir(directory);
  return error;
}

int create_perf_dump(const Settings& settings, std::string_view header, DumpFile& file) {
  if (settings.directory[0] != '\0') return create_perf_dump_in(settings.directory, header, file);
  const int error = create_perf_dump_in("/tmp", header, file);
  // Hardened systems mount /tmp noexec, and containers have it read-only.
  for (const char* fallback : {"/var/tmp", "/dev/shm"}) {
    if (error == 0 || create_perf_dump_in(fallback, header, file) == 0) return 0;
  }
  return error;
}

// Opens a directory that all users share, making it if need be. Returns a descriptor or -1.
int open_shared_directory(int parent, const char* name) {
  constexpr mode_t kLikeTmp = S_IRWXU | S_IRWXG | S_IRWXO | S_ISVTX;
  const bool made = mkdirat(parent, name, kLikeTmp) == 0;
  const int fd = openat(parent, name, kDirectoryFlags | O_NOFOLLOW);
  if (made && fd >= 0) fchmod(fd, kLikeTmp);
  return fd;
}

int open_oprofile_directory(const Settings& settings, Path& path, int& fd) {
  if (settings.directory[0] != '\0') {
    if (const int error = prepare_directory(settings.directory, path)) return error;
    fd = open(path, kDirectoryFlags);
    return fd < 0 ? errno : 0;
  }
  snprintf(path, PATH_MAX, "/tmp/.oprofile/jitdump");
  const int parent = open_shared_directory(AT_FDCWD, "/tmp/.oprofile");
  if (parent < 0) return errno;
  fd = open_shared_directory(parent, "jitdump");
  const int error = fd < 0 ? errno : 0;
  close(parent);
  return error;
}

// When this process started, in wall-clock seconds; 0 when /proc does not say.
time_t process_start_time() {
  char stat[1024] = "";
  const int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  const bool was_read = fd >= 0 && read(fd, stat, sizeof stat - 1) > 0;
  if (fd >= 0) close(fd);
  constexpr int kFieldsFromNameToStart = 20;
  const char* field = was_read ? strrchr(stat, ')') : nullptr;
  for (int i = 0; i < kFieldsFromNameToStart && field != nullptr; ++i)
    field = strchr(field + 1, ' ');
  if (field == nullptr) return 0;
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const time_t age = uptime.tv_sec - strtol(field, nullptr, 10) / sysconf(_SC_CLK_TCK);
  return time(nullptr) - age - 1;  // each clock was rounded down
}

enum class Occupant { kOwnDump, kStaleDump, kForeign };

// OProfile has one name per pid, so what is there may be from another open in this process.
Occupant judge_occupant(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
      status.st_nlink != 1) {
    return Occupant::kForeign;
  }
  wire::oprofile::FileHeader header{};
  const bool is_dump = pread(fd, &header, sizeof header, 0) == sizeof header &&
                       header.magic == wire::oprofile::kMagic;
  if (!is_dump && status.st_size != 0) return Occupant::kForeign;
  const bool is_private = (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  const bool is_recent = !is_dump || static_cast<time_t>(header.timestamp) >= process_start_time();
  return is_private && is_recent ? Occupant::kOwnDump : Occupant::kStaleDump;
}

int open_oprofile_file(int directory, const char* name, int& fd) {
  fd = openat(directory, name, kFileFlags);
  if (fd < 0 && errno != ENOENT) return errno == ELOOP || errno == EISDIR ? EEXIST : errno;
  if (fd >= 0) {
    const Occupant occupant = judge_occupant(fd);
    if (occupant == Occupant::kOwnDump) return 0;
    close(fd);
    if (occupant == Occupant::kForeign) return EEXIST;
    unlinkat(directory, name, 0);
  }
  fd = openat(directory, name, kFileFlags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  return fd < 0 ? errno : 0;
}

int create_oprofile_dump(const Settings& settings, std::string_view header, DumpFile& file) {
  static Path path;
  int directory = -1;
  if (const int error = open_oprofile_directory(settings, path, directory)) return error;
  const char* name = path + strlen(path) + 1;
  int fd = -1;
  int error = extend(path, "/%d.dump", getpid()) ? 0 : ENAMETOOLONG;
  if (error == 0) error = open_oprofile_file(directory, name, fd);
  if (error == 0) error = file.adopt(fd, path);
  if (error == 0) error = file.lock();
  if (error == 0) {
    if (file.size() == 0) error = file.append({header}, OP_UNLIMITED_SIZE, 0);
    file.unlock();
    if (error != 0) {
      file.close();
      unlinkat(directory, name, 0);
    }
  }
  close(directory);
  return error;
}

}  // namespace

int create_dump(const Settings& settings, std::string_view header, DumpFile& file) {
  return settings.format == OP_FORMAT_OPROFILE ? create_oprofile_dump(settings, header, file)
                                               : create_perf_dump(settings, header, file);
}

}  // namespace jitagent::opagent
