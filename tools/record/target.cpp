#include "tools/record/target.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::record {

Target::Target(pid_t pid)
    : pid_(pid),
      proc_(::open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (!is_alive()) {
    throw Error(fmt::format("there is no process {}", pid), "List the JVMs with: pgrep -a java");
  }
  if (status("Tgid") != std::to_string(pid)) {
    throw Error(fmt::format("{} is a thread, not a process", pid),
                fmt::format("Its process is {}.", status("Tgid")));
  }
  label_ = fmt::format("process {} ({})", pid, status("Name"));
  root_ = FileDescriptor(openat(proc_.get(), "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root_) {
    const int error_number = errno;
    throw Error::from_errno(
        error_number, "cannot look into " + label_,
        user() == geteuid()
            ? "Run this as root; in a container, start it with: --cap-add SYS_PTRACE"
            : fmt::format("It belongs to user {}. Run this as that user, or as root.", user()));
  }
  shares_our_files_ = link_target(proc("root")) == "/" &&
                      link_target(proc("ns/mnt")) == link_target("/proc/self/ns/mnt");
}

bool Target::is_alive() const {
  const std::string state = status("State");
  return !state.empty() && state[0] != 'Z' && state[0] != 'X';
}

uid_t Target::user() const {
  const Strings ids = split(status("Uid"), "\t");  // real, effective, ...
  return static_cast<uid_t>(ids.size() > 1 ? leading_number(ids[1]).value_or(-1) : -1);
}

std::string Target::own_pid() const {
  const Strings pids = split(status("NSpid"), "\t");
  return pids.empty() ? std::to_string(pid_) : pids.back();
}

std::string Target::read(const std::string& name) const {
  return read_text_file(proc(name)).value_or("");
}

bool Target::has_thread(std::string_view name) const {
  constexpr size_t kMaxCommLength = 15;
  const std::string comm = fmt::format("{}\n", name.substr(0, kMaxCommLength));
  const Strings threads = list_directory(proc("task"));
  return std::any_of(threads.begin(), threads.end(), [&](const std::string& tid) {
    return read(fmt::format("task/{}/comm", tid)) == comm;
  });
}

Strings Target::mapped_files() const {
  // The kernel prints a chroot's files as we would reach them.
  const std::string chroot = link_target(proc("root"));
  std::set<std::string> paths;
  for (const MapsEntry& entry : parse_maps(read("maps"))) {
    if (!entry.path.starts_with('/')) continue;
    const bool is_inside = chroot != "/" && entry.path.starts_with(chroot + "/");
    paths.insert(entry.path.substr(is_inside ? chroot.size() : 0));
  }
  return {paths.begin(), paths.end()};
}

std::string Target::root() const {
  return proc_path(root_);
}

FileDescriptor Target::open(const std::string& path, int flags) const {
  const Strings parts = split(path, "/");
  FileDescriptor current(fcntl(root_.get(), F_DUPFD_CLOEXEC, 0));
  for (size_t i = 0; i < parts.size() && current; ++i) {
    if (parts[i] == "..") return FileDescriptor();
    const int mode = i + 1 < parts.size() ? O_PATH | O_DIRECTORY : flags | O_NONBLOCK;
    current =
        FileDescriptor(openat(current.get(), parts[i].c_str(), mode | O_NOFOLLOW | O_CLOEXEC));
  }
  return current;
}

std::string find_file(const Strings& paths, std::string_view file_name) {
  const auto found = std::find_if(paths.begin(), paths.end(), [&](const std::string& path) {
    return base_name(path) == file_name;
  });
  return found == paths.end() ? "" : *found;
}

Strings find_dumps(const Strings& paths) {
  Strings dumps;
  for (const std::string& path : paths) {
    if (pid_of_dump(path)) dumps.push_back(path);
  }
  return dumps;
}

}  // namespace jitagent::record
