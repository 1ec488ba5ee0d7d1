#include "tools/inputs/inputs.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/inputs/saved_profile.h"
#include "tools/profile/merge.h"

namespace jitagent::inputs {
namespace {

using profile::Profile;

bool is_perf_data(std::string_view start) {
  return start.starts_with("PERFILE") || start.starts_with("2ELIFREP") ||
         start.starts_with("PERFFILE");
}

// A pipe is held in memory, so endless nonsense must be refused early.
void check_start_of_pipe(ByteReader reader) {
  const std::string_view start = as_text(reader.rest());
  const std::string_view text = trimmed(start);
  const bool is_unfinished_line = printable(text) == text || start.starts_with('#');
  if (is_perf_data(start) || is_gzip(start) || looks_folded(start) || looks_like_pprof(start) ||
      is_unfinished_line) {
    return;
  }
  throw Error("the pipe's data is not a perf.data file, a pprof profile or folded stacks");
}

Profile load_file(const std::string& path, const Options& options, bool& is_saved) {
  attribute::LoadOptions load = options.load;
  load.input = path;
  load.call_stacks |= options.selection.needs_stacks();
  struct stat status {};
  if (path != "-" && (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode))) {
    return attribute::load(load);
  }
  InputFile file = InputFile::open(path, check_start_of_pipe);
  std::optional<Profile> saved = read_saved(file, load);
  if (!saved && file.is_named_file()) return attribute::load(load);
  if (!saved) return attribute::load(std::move(file), load);

  const std::string unserved = load.from_seconds ? "--from"
                               : load.to_seconds ? "--to"
                               : load.bodies     ? "--bodies"
                                                 : options.needs_recording;
  if (!unserved.empty()) {
    throw Error(
        fmt::format("{} needs a recording, and {} is a saved profile", unserved, file.path()),
        "Make a recording with `jitagent record --keep`.");
  }
  is_saved = true;
  return std::move(*saved);
}

// An hour of profiles would repeat each warning sixty times, with other numbers in it.
void keep_first_of_each_warning(std::vector<Profile>& parts, const Strings& paths) {
  std::set<std::string> seen;
  for (size_t i = 0; i < parts.size(); ++i) {
    std::vector<profile::Warning>& warnings = parts[i].diagnosis.warnings;
    std::erase_if(warnings, [&](const profile::Warning& warning) {
      std::string kind = warning.text;
      std::erase_if(kind, [](char c) { return contains("0123456789.,", {&c, 1}); });
      return !seen.insert(kind).second;
    });
    for (profile::Warning& warning : warnings) warning.text = paths[i] + ": " + warning.text;
  }
}

void require_one_event(const Profile& profile) {
  Strings names;
  for (const profile::Event& event : profile.events) {
    if (event.sample_count > 0) names.push_back(event.name.empty() ? "folded stacks" : event.name);
  }
  if (names.size() < 2) return;
  throw Error("these profiles measure different things, and cannot be added: " + join(names, ", "),
              "Name files of one kind.");
}

}  // namespace

std::optional<Profile> read_saved(const InputFile& file, const attribute::LoadOptions& options,
                                  const Limits& limits) {
  if (is_perf_data(as_text(file.bytes()))) return std::nullopt;
  Unpacker unpacker(file.path(), as_text(file.bytes()));
  const std::string_view start = unpacker.next();
  if (start.starts_with("{\"") || lower_case(start.substr(0, 9)) == "<!doctype") {
    throw Error(file.path() + " is JSON or a web page, which jitagent does not read",
                "Name a recording, a pprof profile (.pb.gz) or folded stacks.");
  }
  const auto read = looks_folded(start)       ? read_folded
                    : looks_like_pprof(start) ? read_pprof
                                              : nullptr;
  if (read == nullptr) return std::nullopt;
  SavedProfile saved(file, options, limits);
  return read(start, unpacker, saved);
}

Profile load(const std::vector<std::string>& paths, const Options& options) {
  if (std::count(paths.begin(), paths.end(), "-") > 1) {
    throw UsageError("standard input can be read only once");
  }
  std::vector<Profile> parts;
  parts.reserve(paths.size());
  bool is_saved = false;
  for (const std::string& path : paths) parts.push_back(load_file(path, options, is_saved));
  if (parts.size() > 1) keep_first_of_each_warning(parts, paths);
  Profile profile = profile::merge(std::move(parts));

  if (profile.samples.empty() && is_saved && profile.diagnosis.skipped > 0) {
    throw Error("no sample matches --process and --thread",
                "`jitagent report --by thread` lists the threads. Folded stacks have none.");
  }
  if (options.load.one_event) require_one_event(profile);
  if (is_saved && options.shows_time) {
    profile.diagnosis.warnings.push_back(
        {"no_sample_times",
         "a saved profile does not say when each sample was taken, so the timeline shows each "
         "file's average",
         ""});
  }
  select(profile, options.selection);
  return profile;
}

}  // namespace jitagent::inputs
