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
      proc_(::open(fmt::format("/proc/{}", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      stat_(pid) {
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

uint32_t Target::effective_id(std::string_view field) const {
  const Strings ids = split(status(field), "\t");  // real, effective, ...
  return static_cast<uint32_t>(ids.size() > 1 ? leading_number(ids[1]).value_or(-1) : -1);
}

std::string Target::own_pid() const {
  const Strings pids = split(status("NSpid"), "\t");
  return pids.empty() ? std::to_string(pid_) : pids.back();
}

std::string Target::read(const std::string& name) const {
  return read_text_file(proc(name)).value_or("");
}

Environment Target::environment() const {
  return Environment(split(read("environ"), std::string_view("\0", 1)));
}

Strings Target::thread_names() const {
  Strings names;
  for (const std::string& tid : list_directory(proc("task"))) {
    const std::string line = read(fmt::format("task/{}/comm", tid));
    names.push_back(line.substr(0, line.rfind('\n')));
  }
  return names;
}

std::vector<MapsEntry> Target::mappings() const {
  std::vector<MapsEntry> entries = parse_maps(read("maps"));
  std::erase_if(entries, [](const MapsEntry& entry) { return !entry.path.starts_with('/'); });
  // The kernel prints a chroot's files as we would reach them.
  const std::string chroot = link_target(proc("root"));
  for (MapsEntry& entry : entries) {
    if (chroot != "/" && entry.path.starts_with(chroot + "/")) entry.path.erase(0, chroot.size());
  }
  return entries;
}

Strings Target::mapped_files() const {
  std::set<std::string> paths;
  for (const MapsEntry& entry : mappings()) paths.insert(entry.path);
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

FileDescriptor Target::open_regular(const std::string& path) const {
  const FileDescriptor place = open(path, O_PATH);
  struct stat status {};
  const bool is_regular = place && fstat(place.get(), &status) == 0 && S_ISREG(status.st_mode);
  return is_regular ? open_regular_file(proc_path(place)) : FileDescriptor();
}

FileDescriptor Target::open_mapped(const std::string& path) const {
  for (const MapsEntry& entry : mappings()) {
    if (entry.path != path) continue;
    // Only root may follow these links.
    if (FileDescriptor file = open_regular_file(proc("map_files/" + entry.range()))) return file;
    if (!entry.is_deleted) return open_regular(path);
    for (const std::string& link : held_files(pid_, path)) {
      if (FileDescriptor file = open_regular_file(link)) return file;
    }
    break;
  }
  return FileDescriptor();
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

bool describes_its_code(const Target& target) {
  return !find_dumps(target.mapped_files()).empty() ||
         target.open_regular(fmt::format("/tmp/perf-{}.map", target.own_pid()));
}

}  // namespace jitagent::record
