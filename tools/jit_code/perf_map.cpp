#include "tools/jit_code/perf_map.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/proc.h"

namespace jitagent::jit_code {
namespace {

constexpr off_t kMaxPerfMapSize = off_t{1} << 30;

// What /proc says of a recorded process that still runs.
struct LiveProcess {
  int32_t inner_pid = 0;
  uid_t user = 0;
};

std::optional<LiveProcess> look_up_live(const process::Process& process) {
  if (!process::is_still_running(process)) return std::nullopt;
  const std::string status =
      read_text_file(fmt::format("/proc/{}/status", process.pid)).value_or("");
  const Strings pids = split(status_field(status, "NSpid"), " \t");
  return LiveProcess{
      static_cast<int32_t>(pids.empty() ? process.pid : leading_number(pids.back()).value_or(0)),
      static_cast<uid_t>(leading_number(status_field(status, "Uid")).value_or(0))};
}

// A perf map stays in /tmp long after its pid is free again. A start at 0 stands for the boot.
bool is_older_than(const struct stat& status, const process::Process& process,
                   const events::Description& recording) {
  constexpr int64_t kSlackSeconds = 2;
  if (!recording.wall_clock) return false;
  const uint64_t start_unix_ns = recording.wall_clock->to_unix_ns(process.start_ns);
  return status.st_mtime < static_cast<int64_t>(start_unix_ns / 1'000'000'000) - kSlackSeconds;
}

}  // namespace

PerfMapSearch find_perf_map(const process::Process& process, int32_t inner_pid,
                            const FilePlaces& places, const events::Description& recording) {
  const std::optional<LiveProcess> live = look_up_live(process);
  PerfMapSearch search;
  const auto pass_over = [&](const std::string& path, std::string_view why, const char* cure = "") {
    search.passed_over = Error(fmt::format("{} was passed over: {}", path, why), cure);
  };
  for (const int32_t pid : {live ? live->inner_pid : inner_pid, process.pid}) {
    const std::string written = fmt::format("/tmp/perf-{}.map", pid);
    const std::vector<std::string> candidates = places.candidates(process, written);
    // The first place of this name is the machine's own /tmp; a second is one that the user named.
    const std::string* machines = &*std::ranges::find(candidates, written);
    for (const std::string& path : candidates) {
      if (&path == machines && pid != process.pid) continue;  // there it is another process's pid
      struct stat status {};
      if (stat(path.c_str(), &status) != 0) continue;
      // Anyone can put a file into /tmp.
      const bool trusted = (&path != machines && !path.starts_with("/proc/")) ||
                           status.st_uid == 0 || status.st_uid == geteuid() ||
                           (live && status.st_uid == live->user);
      if (!trusted) {
        pass_over(path, "it belongs to another user",
                  "If you trust it, name its directory: `jitagent report --jit-dir /tmp`.");
      } else if (status.st_size > kMaxPerfMapSize) {
        pass_over(path, "it is larger than 1 GiB", "Have the runtime write a dump instead.");
      } else if (is_older_than(status, process, recording)) {
        pass_over(path, "it is older than the process, so an earlier one with that pid wrote it");
      } else if (const std::optional<std::string> text = read_text_file(path)) {
        return {PerfMap{path, symbols::parse_perf_map(*text)}, std::nullopt};
      } else {
        pass_over(path, "it cannot be read", "Run jitagent as its owner, or as root.");
      }
    }
  }
  return search;
}

}  // namespace jitagent::jit_code
