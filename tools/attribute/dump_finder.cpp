#include "tools/attribute/dump_finder.h"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <tuple>

#include "tools/base/text.h"

namespace jitagent::attribute {
namespace {

constexpr std::string_view kOprofileDirectory = "/tmp/.oprofile/jitdump";

// How far up a process looks for a dump that it may have appended to.
constexpr int kSharingGenerations = 8;
// A writer maps its dump within this time of making it.
constexpr uint64_t kMarkingNs = 1'000'000'000;
constexpr off_t kMaxPerfMapSize = off_t{1} << 30;

struct ForeignDump : Error {
  using Error::Error;
};

ForeignDump foreign_dump(const std::string& path, const Process& process) {
  return ForeignDump(
      fmt::format("{} was not written while {} ({}) was recorded", path, process.name, process.pid),
      "It is from another process, or on another clock. Name the right one's directory with "
      "--jit-dir.");
}

std::optional<int32_t> pid_in_name(std::string_view path, std::string_view prefix,
                                   std::string_view suffix) {
  const std::string_view name = base_name(path);
  int32_t pid = 0;
  if (!name.starts_with(prefix) || !name.ends_with(suffix) ||
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), pid).ec !=
          std::errc()) {
    return std::nullopt;
  }
  return pid;
}

// A dump from another run can have the same name: pids are reused, and in containers always.
bool fits_lifetime(const JitDump& dump, const Process& process, uint64_t recording_end_ns) {
  const std::vector<Residence>& bodies = dump.code().bodies();
  if (!dump.clock().is_known() || bodies.empty()) return true;
  const uint64_t end_ns =
      std::min(process.end_ns, saturating_add(recording_end_ns, kLateLoadWindowNs));
  return bodies.front().load_ns <= end_ns &&
         saturating_add(bodies.back().load_ns, dump.clock().uncertainty_ns()) >= process.start_ns;
}

// For a process older than the recording, times rule out no earlier run. Addresses mostly do.
bool fits_mappings(const JitDump& dump, const Process& process, uint64_t recording_end_ns) {
  const std::vector<Residence>& bodies = dump.code().bodies();
  const auto newest = std::find_if(bodies.rbegin(), bodies.rend(), [&](const Residence& body) {
    return body.load_ns <= recording_end_ns;
  });
  Validity unused;
  return newest == bodies.rend() || find_mapping(process, newest->begin, kNever, unused) != nullptr;
}

// How far the making of the dump lies from a time; kNever when it does not tell.
uint64_t gap_ns(const JitDump& dump, uint64_t time_ns) {
  if (!dump.clock().is_known() || dump.code().bodies().empty()) return kNever;
  const jitdump::Header& header = dump.dump().header();
  const uint64_t made_ns = header.written_by_v8 ? dump.code().bodies().front().load_ns
                                                : dump.clock().to_recording_ns(header.timestamp);
  return std::max(made_ns, time_ns) - std::min(made_ns, time_ns);
}

// A perf map has no times, and stays in /tmp long after its pid is free again. Anyone can put one
// there, so like perf we take only our own and root's. A start at 0 stands for the boot.
bool is_credible_map(const std::string& path, bool in_shared_place, const Process& process,
                     const perf_data::Metadata& metadata) {
  constexpr int64_t kSlackSeconds = 2;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_size > kMaxPerfMapSize) return false;
  if (in_shared_place && status.st_uid != 0 && status.st_uid != geteuid()) return false;
  if (!metadata.clock) return true;
  const uint64_t start_unix_ns = metadata.clock->to_unix_ns(process.start_ns);
  return status.st_mtime >= static_cast<int64_t>(start_unix_ns / 1'000'000'000) - kSlackSeconds;
}

void add_once(std::vector<JitDump*>& dumps, JitDump* dump) {
  if (std::find(dumps.begin(), dumps.end(), dump) == dumps.end()) dumps.push_back(dump);
}

}  // namespace

std::optional<int32_t> pid_of_injected_file(std::string_view path) {
  return pid_in_name(path, "jitted-", ".so");
}

DumpFinder::DumpFinder(DumpPlaces places, const ProcessModel& model,
                       const perf_data::Metadata& metadata, uint64_t end_ns)
    : places_(std::move(places)), metadata_(metadata), end_ns_(end_ns) {
  for (const Process& process : model.processes()) {
    for (const Mapping& mapping : process.mappings) {
      if (mapping.inode == 0 || !pid_in_name(path_of(mapping), "jit-", ".dump")) continue;
      markers_.insert({base_name(path_of(mapping)), {&process, {mapping.inode, mapping.time_ns}}});
    }
  }
  for (const std::string& directory : places_.directories) {
    DIR* listing = opendir(directory.c_str());
    if (listing == nullptr) continue;
    while (const dirent* entry = readdir(listing)) {
      const std::optional<int32_t> pid = pid_in_name(entry->d_name, "jitted-", "");
      if (pid && entry->d_type != DT_REG) {
        private_directories_.emplace(*pid, directory + "/" + entry->d_name);
      }
    }
    closedir(listing);
  }
}

ProcessDumps DumpFinder::find_dumps(const Process& process) {
  ProcessDumps found = find_own(process);
  find_shared(process, found);
  std::stable_partition(found.dumps.begin(), found.dumps.end(),
                        [](const JitDump* dump) { return dump->has_lines(); });
  return found;
}

void DumpFinder::find_shared(const Process& process, ProcessDumps& found) {
  const Process* ancestor = process.parent;
  for (int step = 0; ancestor != nullptr && step < kSharingGenerations;
       ++step, ancestor = ancestor->parent) {
    for (const JitDump* dump : find_own(*ancestor).dumps) {
      if (!dump->is_shared_with(process.pid)) continue;
      try {
        childrens_dumps_.push_back(
            std::make_unique<JitDump>(jitdump::Dump(InputFile::open_regular(dump->dump().path())),
                                      metadata_, std::min(process.end_ns, end_ns_), process.pid));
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
  found.own_pid = process.pid;
  std::map<std::string, Marker> markers;
  for (const Mapping& mapping : process.mappings) {
    const std::string_view path = path_of(mapping);
    if (const std::optional<int32_t> pid = pid_in_name(path, "jit-", ".dump")) {
      markers.emplace(path, Marker{mapping.inode, mapping.time_ns});
      found.own_pid = *pid;
    } else if (const std::optional<int32_t> writer = pid_of_injected_file(path)) {
      // perf inject drops the marker, but writes its files beside the dump.
      markers.try_emplace(
          fmt::format("{}jit-{}.dump", path.substr(0, path.rfind('/') + 1), *writer));
    }
  }
  for (const auto& [path, marker] : markers) find_marked(process, path, marker, found);
  if (markers.empty()) find_unmarked(process, found);
  return found;
}

// A file that was moved may have kept some of the directories above it, and the more it kept, the
// surer the match.
std::vector<std::string> DumpFinder::places_of(const Process& process,
                                               const std::string& path) const {
  std::vector<std::string> places;
  if (!places_.symfs.empty()) places.push_back(places_.symfs + path);
  if (process.end_ns == kNever) places.push_back(fmt::format("/proc/{}/root{}", process.pid, path));
  places.push_back(path);
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    for (const std::string& directory : places_.directories) {
      places.push_back(directory + path.substr(slash));
    }
  }
  return places;
}

// How badly a file fits a marker: 0 for the very file, kNever for one that cannot be its copy.
// Containers give the same path to dumps that were written at the same time.
uint64_t DumpFinder::distance(const JitDump& dump, const Marker& marker,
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
bool DumpFinder::is_anothers(const JitDump& dump, const Marker& marker,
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
  JitDump* best = nullptr;
  uint64_t least = kNever;
  for (const std::string& path : places_of(process, marked_path)) {
    try {
      JitDump* dump = least == 0 ? nullptr : open(path, process);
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
      "Put it beside the recording, or name its directory with --jit-dir. For a container, "
      "name its root with --symfs.")));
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
        JitDump* dump = open(fmt::format("{}/{}{}.dump", directory, prefix, process.pid), process);
        if (dump != nullptr) add_once(found.dumps, dump);
      } catch (const ForeignDump&) {
        continue;  // nothing says that this process wrote a dump
      } catch (const Error& error) {
        found.missing.push_back(error);
      }
    }
  }
}

// Null when there is no such file; an Error when it cannot be read, or is not this process's.
JitDump* DumpFinder::open(const std::string& path, const Process& process) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != EACCES || path.starts_with("/proc/")) return nullptr;
    throw Error::from_errno(errno, "cannot read " + path,
                            "Run jitagent as root, or as the user who ran the program.");
  }
  std::unique_ptr<JitDump>& known = dumps_by_inode_[{status.st_dev, status.st_ino}];
  std::unique_ptr<JitDump> opened;
  if (!known) {
    opened = std::make_unique<JitDump>(jitdump::Dump(InputFile::open_regular(path)), metadata_,
                                       std::min(process.end_ns, end_ns_));
  }
  if (!fits_lifetime(known ? *known : *opened, process, end_ns_)) {
    throw foreign_dump(path, process);
  }
  if (!known) known = std::move(opened);
  return known.get();
}

std::optional<PerfMap> DumpFinder::find_perf_map(const Process& process, int32_t own_pid) const {
  for (const int32_t pid : {own_pid, process.pid}) {
    const std::string written = fmt::format("/tmp/perf-{}.map", pid);
    std::vector<std::string> places = places_of(process, written);
    // The first place of this name is the machine's own /tmp; a second is one that the user named.
    const auto shared = std::find(places.begin(), places.end(), written);
    for (auto place = places.begin(); place != places.end(); ++place) {
      const std::string& path = *place;
      if (place == shared && pid != process.pid) continue;  // there it is another process's pid
      const bool unnamed = place == shared || path.starts_with("/proc/");
      if (!is_credible_map(path, unnamed, process, metadata_)) continue;
      if (const std::optional<std::string> text = symbols::read_text_file(path)) {
        return PerfMap{path, symbols::parse_perf_map(*text)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace jitagent::attribute
