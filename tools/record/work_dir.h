// The place for perf.data and the dumps of one recording.
#pragma once

#include <string>

#include "tools/record/environment.h"

namespace jitagent::record {

// JITDUMPDIR if that is set; else the first of TMPDIR, /tmp, /var/tmp and /dev/shm in
// which a dump can be made and mapped as executable, as perf requires. Throws an Error for none.
std::string choose_dump_parent(const Environment& environment);

// A fresh directory, removed with its contents unless it is to be kept.
class WorkDir {
 public:
  explicit WorkDir(const std::string& parent);
  WorkDir(const WorkDir&) = delete;
  WorkDir& operator=(const WorkDir&) = delete;
  ~WorkDir();

  const std::string& path() const { return path_; }
  std::string perf_data() const { return path_ + "/perf.data"; }
  // Makes the directory that profiled programs write to.
  std::string make_dump_dir() const;
  // A free path for a copy of that dump, where the loader will look for it.
  std::string place_for_dump(const std::string& original) const;

  void keep() { kept_ = true; }
  // Tells the user how to get at a kept recording.
  std::string where_kept() const;
  // From now on, a signal that ends us says that first.
  void announce_if_interrupted() const;

 private:
  std::string path_;
  bool kept_ = false;
};

}  // namespace jitagent::record
