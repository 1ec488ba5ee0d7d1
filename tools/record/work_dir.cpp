#include "tools/record/work_dir.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>

#include "tools/base/error.h"
#include "tools/base/files.h"
#include "tools/base/text.h"

namespace jitagent::record {
namespace {

std::array<char, size_t{2} * PATH_MAX> farewell;

void say_farewell(int signal) {
  const std::string_view text(farewell.data());
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  std::signal(signal, SIG_DFL);
  raise(signal);
}

std::optional<Error> try_dump_parent(const std::string& parent) {
  std::string path = parent + "/jitagent-probe-XXXXXX";
  const FileDescriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  if (!file || write(file.get(), "", 1) != 1) {
    return Error::from_errno(errno, "cannot write dumps in " + parent,
                             "Set JITDUMPDIR to a writable directory with free space.");
  }
  void* mapping = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
  if (mapping == MAP_FAILED) {
    return Error(
        "a recording cannot notice dumps in " + parent + ", which forbids executable mappings",
        "Set JITDUMPDIR to a directory on a file system mounted without noexec.");
  }
  munmap(mapping, 1);
  return {};
}

}  // namespace

std::string choose_dump_parent(const Environment& environment) {
  Strings candidates = {environment.get("JITDUMPDIR")};
  const bool is_chosen = !candidates[0].empty();
  if (!is_chosen) candidates = {environment.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
  std::optional<Error> first_error;
  for (const std::string& candidate : candidates) {
    if (candidate.empty()) continue;
    // The agents read %p as a pid; a recording has many, and one directory for all.
    const size_t pid_mark = candidate.find("%p");
    const std::string parent =
        pid_mark == std::string::npos ? candidate : directory_name(candidate.substr(0, pid_mark));
    if (is_chosen) mkdir(parent.c_str(), 0700);  // as the agents do
    const std::optional<Error> error = try_dump_parent(parent);
    if (!error) return real_path(parent);
    if (!first_error) first_error = error;
  }
  throw Error(first_error.value());
}

// Some builds of perf unwind only code whose dump lies below /tmp/jitted-.
WorkDir::WorkDir(const std::string& parent) : path_(parent + "/jitted-record-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error::from_errno(errno, "cannot make a directory in " + parent);
  }
}

WorkDir::~WorkDir() {
  std::error_code ignored;
  if (!kept_) std::filesystem::remove_all(path_, ignored);
}

std::string WorkDir::where_kept() const {
  return fmt::format("the recording is kept; read it with: jitagent report -i {}", path_);
}

void WorkDir::announce_if_interrupted() const {
  fmt::format("\njitagent: {}\n", printable(where_kept()))
      .copy(farewell.data(), farewell.size() - 1);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, say_farewell);
}

std::string WorkDir::make_dump_dir() const {
  std::string dumps = path_ + "/dumps";
  if (mkdir(dumps.c_str(), 0700) != 0) throw Error::from_errno(errno, "cannot make " + dumps);
  // Root's command may change to another user, who needs a place like /tmp. perf.data is 0600.
  if (geteuid() == 0) {
    chmod(path_.c_str(), 0711);
    chmod(dumps.c_str(), 01777);
  }
  return dumps;
}

// One process can have several dumps of one name, and containers have equal pids.
std::string WorkDir::place_for_dump(const std::string& original) const {
  const std::string parent(base_name(directory_name(original)));
  std::string directory = parent.starts_with("jitted-") ? path_ + "/" + parent : path_;
  for (int attempt = 2;; ++attempt) {
    std::string place = fmt::format("{}/{}", directory, base_name(original));
    mkdir(directory.c_str(), 0700);
    if (struct stat status{}; lstat(place.c_str(), &status) != 0) return place;
    directory = fmt::format("{}/{}", path_, attempt);
  }
}

}  // namespace jitagent::record
