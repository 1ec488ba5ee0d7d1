// Finds the files in which a process described its generated code.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/attribute/jit_dump.h"
#include "tools/attribute/process_model.h"
#include "tools/symbols/text_tables.h"

namespace jitagent::attribute {

struct DumpPlaces {
  std::string symfs;
  std::vector<std::string> directories;  // the recording's own, then those the user named
};

struct ProcessDumps {
  std::vector<JitDump*> dumps;  // those with lines first
  std::vector<Error> missing;   // one for each dump that the process mapped, but that is not here
  int32_t own_pid = 0;          // in its own pid namespace, as far as its dumps tell
};

struct PerfMap {
  std::string path;
  symbols::PerfMapContents contents;
};

class DumpFinder {
 public:
  // `end_ns` is the time of the recording's last sample.
  DumpFinder(DumpPlaces places, const ProcessModel& model, const perf_data::Metadata& metadata,
             uint64_t end_ns);

  // The dumps live as long as the finder.
  ProcessDumps find_dumps(const Process& process);
  std::optional<PerfMap> find_perf_map(const Process& process, int32_t own_pid) const;

 private:
  struct Marker {
    uint64_t inode = 0;  // 0: unknown
    uint64_t time_ns = 0;
  };

  void find_marked(const Process& process, const std::string& marked_path, const Marker& marker,
                   ProcessDumps& found);
  const ProcessDumps& find_own(const Process& process);
  void find_shared(const Process& process, ProcessDumps& found);
  uint64_t distance(const JitDump& dump, const Marker& marker, const Process& process) const;
  bool is_anothers(const JitDump& dump, const Marker& marker, const Process& process) const;
  void find_unmarked(const Process& process, ProcessDumps& found);
  std::vector<std::string> places_of(const Process& process, const std::string& path) const;
  JitDump* open(const std::string& path, const Process& process);

  DumpPlaces places_;
  const perf_data::Metadata& metadata_;
  uint64_t end_ns_;
  std::multimap<int32_t, std::string> private_directories_;  // jitted-PID-XXXXXX, by pid
  std::map<std::pair<uint64_t, uint64_t>, std::unique_ptr<JitDump>> dumps_by_inode_;
  std::map<uint32_t, ProcessDumps> own_dumps_;  // by process index
  // Of all processes, by file name.
  std::multimap<std::string_view, std::pair<const Process*, Marker>> markers_;
  std::map<const JitDump*, uint64_t> marked_inodes_;  // of the marker that each was taken for
  std::vector<std::unique_ptr<JitDump>> childrens_dumps_;
};

// The pid in the name of a file that `perf inject --jit` made: jitted-PID-INDEX.so.
std::optional<int32_t> pid_of_injected_file(std::string_view path);

}  // namespace jitagent::attribute
