// A running process that is not ours, seen through /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "tools/base/files.h"
#include "tools/base/proc.h"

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
  bool is_alive() const;
  uid_t user() const;
  // Its pid in its own namespace.
  std::string own_pid() const;

  // A path to /proc/PID/NAME, for as long as this object lives.
  std::string proc(const std::string& name) const { return proc_path(proc_) + "/" + name; }
  // That file's text; empty once the process has gone.
  std::string read(const std::string& name) const;
  std::string status(std::string_view field) const { return status_field(read("status"), field); }
  std::string executable() const { return link_target(proc("exe")); }
  bool has_thread(std::string_view name) const;
  // Each once, deleted ones too.
  Strings mapped_files() const;

  bool shares_our_files() const { return shares_our_files_; }
  // Its root directory, for as long as this object lives.
  std::string root() const;
  // Follows no links, so that the process cannot lead us out of its root. Empty on failure.
  FileDescriptor open(const std::string& path, int flags) const;

 private:
  pid_t pid_;
  FileDescriptor proc_;
  FileDescriptor root_;
  std::string label_;
  bool shares_our_files_ = false;
};

// The first path whose last part is `file_name`, or an empty one.
std::string find_file(const Strings& paths, std::string_view file_name);
// Those named jit-PID.dump.
Strings find_dumps(const Strings& paths);

}  // namespace jitagent::record
