// Finds the dumps in which a process described its generated code.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/jit_code/file_places.h"
#include "tools/jit_code/timed_dump.h"

namespace jitagent::jit_code {

using process::Process;

struct ProcessDumps {
  const runtimes::Runtime* runtime = nullptr;  // never null
  std::vector<TimedDump*> dumps;               // those with lines first
  std::vector<Error> missing;  // one for each dump that the process mapped, but that is not here
  std::optional<Error> passed_over;  // a dump that has its pid, but is from another run
  int32_t inner_pid = 0;             // in its own pid namespace, as far as its dumps tell
};

class DumpFinder {
 public:
  // `end_ns` is the time of the recording's last sample.
  DumpFinder(FilePlaces places, const process::ProcessModel& model,
             const events::Description& recording, uint64_t end_ns);

  // The dumps live as long as the finder.
  ProcessDumps find_dumps(const Process& process);

 private:
  // A process maps its dump, so that the recording tells where it is. That mapping is the marker.
  struct Marker {
    uint64_t inode = 0;  // 0: unknown
    uint64_t time_ns = 0;
  };

  void find_marked(const Process& process, const std::string& marked_path, const Marker& marker,
                   ProcessDumps& found);
  const ProcessDumps& find_own(const Process& process);
  void find_shared(const Process& process, ProcessDumps& found);
  uint64_t distance(const TimedDump& dump, const Marker& marker, const Process& process) const;
  bool is_anothers(const TimedDump& dump, const Marker& marker, const Process& process) const;
  void find_unmarked(const Process& process, ProcessDumps& found);
  TimedDump* open(const std::string& path, const Process& process,
                  const runtimes::Runtime& runtime);

  FilePlaces places_;
  const events::Description& recording_;
  uint64_t end_ns_;
  std::multimap<int32_t, std::string> private_directories_;  // jitted-PID-XXXXXX, by pid
  std::map<std::pair<uint64_t, uint64_t>, std::unique_ptr<TimedDump>> dumps_by_inode_;
  std::map<uint32_t, ProcessDumps> own_dumps_;  // by process index
  // Of all processes, by file name.
  std::multimap<std::string_view, std::pair<const Process*, Marker>> markers_;
  std::map<const TimedDump*, uint64_t> marked_inodes_;  // of the marker that each was taken for
  std::vector<std::unique_ptr<TimedDump>> childrens_dumps_;
};

}  // namespace jitagent::jit_code
