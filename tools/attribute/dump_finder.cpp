#include "tools/attribute/dump_finder.h"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <charconv>
#include <set>

#include "tools/symbols/text_tables.h"

namespace jitagent::attribute {
namespace {

constexpr std::string_view kOprofileDirectory = "/tmp/.oprofile/jitdump";

struct ForeignDump : Error {
  using Error::Error;
};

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
  const std::vector<Body>& bodies = dump.code().bodies();
  if (!dump.clock().is_known() || bodies.empty()) return true;
  const uint64_t end_ns =
      std::min(process.end_ns, saturating_add(recording_end_ns, kLateLoadWindowNs));
  return bodies.front().load_ns <= end_ns &&
         saturating_add(bodies.back().load_ns, dump.clock().uncertainty_ns()) >= process.start_ns;
}

// A perf map has no times, and stays in /tmp long after its pid is free again.
bool predates(const std::string& path, const Process& process,
              const perf_data::Metadata& metadata) {
  constexpr int64_t kSlackSeconds = 2;
  struct stat status {};
  if (process.start_ns == 0 || !metadata.clock || stat(path.c_str(), &status) != 0) return false;
  const uint64_t start_unix_ns = metadata.clock->to_unix_ns(process.start_ns);
  return status.st_mtime < static_cast<int64_t>(start_unix_ns / 1'000'000'000) - kSlackSeconds;
}

void add_once(std::vector<JitDump*>& dumps, JitDump* dump) {
  if (std::find(dumps.begin(), dumps.end(), dump) == dumps.end()) dumps.push_back(dump);
}

}  // namespace

std::optional<int32_t> pid_of_injected_file(std::string_view path) {
  return pid_in_name(path, "jitted-", ".so");
}

DumpFinder::DumpFinder(DumpPlaces places, const perf_data::Metadata& metadata, uint64_t end_ns)
    : places_(std::move(places)), metadata_(metadata), end_ns_(end_ns) {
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
  ProcessDumps found;
  found.own_pid = process.pid;
  std::set<std::string> markers;
  for (const Mapping& mapping : process.mappings) {
    const std::string_view path = path_of(mapping);
    if (const std::optional<int32_t> pid = pid_in_name(path, "jit-", ".dump")) {
      markers.emplace(path);
      found.own_pid = *pid;
    } else if (const std::optional<int32_t> writer = pid_of_injected_file(path)) {
      // perf inject drops the marker, but writes its files beside the dump.
      markers.insert(fmt::format("{}jit-{}.dump", path.substr(0, path.rfind('/') + 1), *writer));
    }
  }
  for (const std::string& marker : markers) find_marked(process, marker, found);
  if (markers.empty()) find_unmarked(process, found);
  std::stable_partition(found.dumps.begin(), found.dumps.end(),
                        [](const JitDump* dump) { return dump->has_lines(); });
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

void DumpFinder::find_marked(const Process& process, const std::string& marker,
                             ProcessDumps& found) {
  std::optional<Error> refusal;
  for (const std::string& path : places_of(process, marker)) {
    try {
      if (JitDump* dump = open(path, process)) return add_once(found.dumps, dump);
    } catch (const Error& error) {
      refusal = error;
    }
  }
  found.missing.push_back(refusal.value_or(
      Error(fmt::format("{} ({}) wrote {}, which is not there", process.name, process.pid, marker),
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
    opened = std::make_unique<JitDump>(dump::Dump(InputFile::open_regular(path)), metadata_,
                                       std::min(process.end_ns, end_ns_));
  }
  if (!fits_lifetime(known ? *known : *opened, process, end_ns_)) {
    throw ForeignDump(fmt::format("{} was not written while {} ({}) was recorded", path,
                                  process.name, process.pid),
                      "It is from another run, or on another clock. Name the right one's directory "
                      "with --jit-dir.");
  }
  if (!known) known = std::move(opened);
  return known.get();
}

std::optional<PerfMap> DumpFinder::find_perf_map(const Process& process, int32_t own_pid) const {
  for (const int32_t pid : {own_pid, process.pid}) {
    for (const std::string& path : places_of(process, fmt::format("/tmp/perf-{}.map", pid))) {
      if (predates(path, process, metadata_)) continue;
      if (const std::optional<std::string> text = symbols::read_text_file(path)) {
        return PerfMap{path, symbols::parse_perf_map(*text)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace jitagent::attribute
