#include "tools/jit_code/dump_finder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/process/mapped_files.h"

namespace jitagent::jit_code {
namespace {

using process::Mapping;
using process::path_of;
using process::saturating_add;

constexpr std::string_view kOprofileDirectory = "/tmp/.oprofile/jitdump";

// How far up a process looks for a dump that it may have appended to.
constexpr int kSharingGenerations = 8;
// A writer maps its dump, and tells of its first code, within this time of making it.
constexpr uint64_t kMarkingNs = 1'000'000'000;

struct ForeignDump : Error {
  using Error::Error;
};

ForeignDump foreign_dump(const std::string& path, const Process& process) {
  return ForeignDump(
      fmt::format("{} was passed over: it was not written while {} ({}) was recorded", path,
                  process.name, process.pid),
      "It is from another process, or on another clock. Name the right one's directory: `jitagent "
      "report --jit-dir DIR`.");
}

// A dump from another run can have the same name: pids are reused, and in containers always.
bool fits_lifetime(const TimedDump& dump, const Process& process, uint64_t recording_end_ns) {
  const std::vector<Residence>& bodies = dump.code().residences();
  if (!dump.clock().is_known() || bodies.empty()) return true;
  const uint64_t end_ns = std::min(process.end_ns, saturating_add(recording_end_ns, kMarkingNs));
  return bodies.front().load_ns <= end_ns &&
         saturating_add(bodies.back().load_ns, dump.clock().uncertainty_ns()) >= process.start_ns;
}

// If the process is older than the recording, a dump of an earlier run fits its lifetime too. But
// that dump's code will seldom lie in memory that this process has mapped.
bool fits_mappings(const TimedDump& dump, const Process& process, uint64_t recording_end_ns) {
  const std::vector<Residence>& bodies = dump.code().residences();
  const auto newest = std::find_if(bodies.rbegin(), bodies.rend(), [&](const Residence& body) {
    return body.load_ns <= recording_end_ns;
  });
  Validity unused;
  return newest == bodies.rend() || find_mapping(process, newest->begin, kNever, unused) != nullptr;
}

// How far the making of the dump lies from a time; kNever when it does not tell.
uint64_t gap_ns(const TimedDump& dump, uint64_t time_ns) {
  if (!dump.clock().is_known() || dump.code().residences().empty()) return kNever;
  const uint64_t made_ns = dump.limits().began_ns;
  return std::max(made_ns, time_ns) - std::min(made_ns, time_ns);
}

void add_once(std::vector<TimedDump*>& dumps, TimedDump* dump) {
  if (std::find(dumps.begin(), dumps.end(), dump) == dumps.end()) dumps.push_back(dump);
}

}  // namespace

DumpFinder::DumpFinder(FilePlaces places, const process::ProcessModel& model,
                       const events::Description& recording, uint64_t end_ns)
    : places_(std::move(places)), recording_(recording), end_ns_(end_ns) {
  for (const Process& process : model.processes()) {
    for (const Mapping& mapping : process.mappings) {
      if (mapping.inode == 0 || !pid_of_dump(path_of(mapping))) continue;
      markers_.insert({base_name(path_of(mapping)), {&process, {mapping.inode, mapping.time_ns}}});
    }
  }
  for (const std::string& directory : places_.directories) {
    for (const std::string& name : list_directory(directory)) {
      // perf inject's files start alike.
      const std::optional<int32_t> pid = pid_in_name(name, "jitted-", "");
      if (pid && !name.ends_with(".so"))
        private_directories_.emplace(*pid, join({directory, name}, "/"));
    }
  }
}

ProcessDumps DumpFinder::find_dumps(const Process& process) {
  ProcessDumps found = find_own(process);
  find_shared(process, found);
  for (const TimedDump* dump : found.dumps) {
    if (found.runtime == &runtimes::generic()) found.runtime = &dump->runtime();
  }
  std::stable_partition(found.dumps.begin(), found.dumps.end(),
                        [](const TimedDump* dump) { return dump->has_lines(); });
  return found;
}

void DumpFinder::find_shared(const Process& process, ProcessDumps& found) {
  const Process* ancestor = process.parent;
  for (int step = 0; ancestor != nullptr && step < kSharingGenerations;
       ++step, ancestor = ancestor->parent) {
    for (const TimedDump* dump : find_own(*ancestor).dumps) {
      if (!dump->is_shared_with(process.pid)) continue;
      try {
        childrens_dumps_.push_back(std::make_unique<TimedDump>(
            jitdump::Dump(InputFile::open_regular(dump->dump().path())), recording_,
            TimedDump::Reader{*found.runtime, std::min(process.end_ns, end_ns_),
                              static_cast<uint32_t>(process.pid)}));
        found.dumps.push_back(childrens_dumps_.back().get());
      } catch (const Error& error) {
        found.missing.push_back(error);
      }
    }
  }
}

const ProcessDumps& DumpFinder::find_own(const Process& process) {
  const auto [entry, is_new] = own_dumps_.try_emplace(process.index);
  ProcessDumps& found = entry->second;
  if (!is_new) return found;
  found.runtime = &runtimes::recognise(mapped_paths(process));
  found.inner_pid = process.pid;
  std::map<std::string, Marker> markers;
  for (const Mapping& mapping : process.mappings) {
    const std::string_view path = path_of(mapping);
    if (const std::optional<int32_t> pid = pid_of_dump(path)) {
      markers.emplace(path, Marker{mapping.inode, mapping.time_ns});
      found.inner_pid = *pid;
    } else if (const std::optional<int32_t> writer = process::pid_of_injected_file(path)) {
      // perf inject drops the marker, but writes its files beside the dump.
      markers.try_emplace(
          fmt::format("{}jit-{}.dump", path.substr(0, path.rfind('/') + 1), *writer));
    }
  }
  for (const auto& [path, marker] : markers) find_marked(process, path, marker, found);
  if (markers.empty()) find_unmarked(process, found);
  return found;
}

// How badly a file fits a marker: 0 for the very file, kNever for one that cannot be its copy.
// Containers give the same path to dumps that were written at the same time.
uint64_t DumpFinder::distance(const TimedDump& dump, const Marker& marker,
                              const Process& process) const {
  struct stat status {};
  if (marker.inode == 0) return 1;
  const auto taken = marked_inodes_.find(&dump);
  if (taken != marked_inodes_.end() && taken->second != marker.inode) return kNever;
  if (stat(dump.dump().path().c_str(), &status) == 0 && status.st_ino == marker.inode) return 0;
  if (is_anothers(dump, marker, process)) return kNever;
  if (marker.time_ns == 0) return fits_mappings(dump, process, end_ns_) ? 1 : kNever;
  return 1 + std::min(gap_ns(dump, marker.time_ns), kNever - 2);
}

// Whether a copy fits another marker of its name better. Otherwise a process whose own dump is
// missing would take that of its neighbour.
bool DumpFinder::is_anothers(const TimedDump& dump, const Marker& marker,
                             const Process& process) const {
  const bool fits = fits_mappings(dump, process, end_ns_);
  const uint64_t gap_to_beat_ns = std::min(gap_ns(dump, marker.time_ns), kMarkingNs);
  const auto [first, last] = markers_.equal_range(base_name(dump.dump().path()));
  return std::any_of(first, last, [&](const auto& entry) {
    const auto& [rival, rivals_marker] = entry.second;
    return rivals_marker.inode != marker.inode &&
           (!fits || gap_ns(dump, rivals_marker.time_ns) < gap_to_beat_ns) &&
           fits_mappings(dump, *rival, end_ns_);
  });
}

void DumpFinder::find_marked(const Process& process, const std::string& marked_path,
                             const Marker& marker, ProcessDumps& found) {
  std::optional<Error> refusal;
  TimedDump* best = nullptr;
  uint64_t least = kNever;
  std::vector<std::string> candidates = places_.candidates(process, marked_path);
  if (process.end_ns == kNever) {
    // It may have been deleted.
    std::ranges::move(held_files(process.pid, marked_path), std::back_inserter(candidates));
  }
  for (const std::string& path : candidates) {
    try {
      TimedDump* dump = least == 0 ? nullptr : open(path, process, *found.runtime);
      if (dump == nullptr) continue;
      const uint64_t misfit = distance(*dump, marker, process);
      if (misfit == kNever) throw foreign_dump(path, process);
      if (misfit < least) std::tie(best, least) = std::tie(dump, misfit);
    } catch (const Error& error) {
      refusal = error;
    }
  }
  if (best != nullptr) {
    if (marker.inode != 0) marked_inodes_.emplace(best, marker.inode);
    return add_once(found.dumps, best);
  }
  found.missing.push_back(refusal.value_or(Error(
      fmt::format("{} ({}) wrote {}, which is not there", process.name, process.pid, marked_path),
      "Put it beside the recording, or name its directory: `jitagent report --jit-dir DIR`. For a "
      "container, name its root: `jitagent report --symfs ROOT`.")));
}

// OProfile's format has no marker, and a noexec mount forbids one.
void DumpFinder::find_unmarked(const Process& process, ProcessDumps& found) {
  std::vector<std::string> directories = places_.directories;
  directories.push_back(places_.symfs + std::string(kOprofileDirectory));
  const auto [first, last] = private_directories_.equal_range(process.pid);
  for (auto entry = first; entry != last; ++entry) directories.push_back(entry->second);
  for (const std::string& directory : directories) {
    for (const char* prefix : {"jit-", ""}) {
      try {
        TimedDump* dump = open(fmt::format("{}/{}{}.dump", directory, prefix, process.pid), process,
                               *found.runtime);
        if (dump != nullptr) add_once(found.dumps, dump);
      } catch (const ForeignDump& error) {
        found.passed_over = error;  // not missing: nothing says that this process wrote a dump
      } catch (const Error& error) {
        found.missing.push_back(error);
      }
    }
  }
}

// Null when there is no such file; an Error when it cannot be read, or is not this process's.
TimedDump* DumpFinder::open(const std::string& path, const Process& process,
                            const runtimes::Runtime& runtime) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != EACCES || path.starts_with("/proc/")) return nullptr;
    throw Error::from_errno(errno, "cannot read " + path,
                            "Run jitagent as root, or as the user who ran the program.");
  }
  std::unique_ptr<TimedDump>& known = dumps_by_inode_[{status.st_dev, status.st_ino}];
  std::unique_ptr<TimedDump> opened;
  if (!known) {
    opened =
        std::make_unique<TimedDump>(jitdump::Dump(InputFile::open_regular(path)), recording_,
                                    TimedDump::Reader{runtime, std::min(process.end_ns, end_ns_)});
  }
  if (!fits_lifetime(known ? *known : *opened, process, end_ns_)) {
    throw foreign_dump(path, process);
  }
  if (!known) known = std::move(opened);
  return known.get();
}

}  // namespace jitagent::jit_code
