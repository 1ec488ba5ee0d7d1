// A running process that is not ours, seen through /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/record/environment.h"

namespace jitagent::record {

// It holds the process's /proc directory open, so it never describes a later owner of the pid.
// Paths are as the process sees them, which differs from our view in a container or a chroot.
class Target {
 public:
  // Throws an Error when there is no such process, or we may not look into it.
  explicit Target(pid_t pid);

  pid_t pid() const { return pid_; }
  // "process 812 (java)"
  const std::string& label() const { return label_; }
  bool is_alive() const { return stat_.read().is_alive(); }
  uid_t user() const { return effective_id("Uid"); }
  gid_t group() const { return effective_id("Gid"); }
  // Its pid in its own namespace.
  std::string own_pid() const;

  // A path to /proc/PID/NAME, for as long as this object lives.
  std::string proc(const std::string& name) const { return proc_path(proc_) + "/" + name; }
  // That file's text; empty once the process has gone.
  std::string read(const std::string& name) const;
  std::string status(std::string_view field) const { return status_field(read("status"), field); }
  // As it was started with.
  Environment environment() const;
  Strings thread_names() const;
  // Those of files, deleted ones too.
  std::vector<MapsEntry> mappings() const;
  // Their paths, each once.
  Strings mapped_files() const;

  bool shares_our_files() const { return shares_our_files_; }
  // Its root directory, for as long as this object lives.
  std::string root() const;
  // Follows no links, so that the process cannot lead us out of its root. Empty on failure.
  FileDescriptor open(const std::string& path, int flags) const;
  FileDescriptor open_regular(const std::string& path) const;
  // The very file that it has mapped from `path`, even if that has been deleted or replaced.
  FileDescriptor open_mapped(const std::string& path) const;

 private:
  uint32_t effective_id(std::string_view field) const;

  pid_t pid_;
  FileDescriptor proc_;
  ProcessStat stat_;
  FileDescriptor root_;
  std::string label_;
  bool shares_our_files_ = false;
};

// The first path whose last part is `file_name`, or an empty one.
std::string find_file(const Strings& paths, std::string_view file_name);
// Those named as dumps are.
Strings find_dumps(const Strings& paths);
// Whether it has a dump or a perf map.
bool describes_its_code(const Target& target);

}  // namespace jitagent::record
