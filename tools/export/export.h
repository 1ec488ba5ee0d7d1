// Writes an attributed profile in the formats that other tools read.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/attribute/load.h"

namespace jitagent::exporter {

enum class Format : uint8_t { kHtml, kFirefox, kPprof, kFolded };

// "html", "firefox", "pprof", "folded"
std::vector<std::string> format_names();
std::optional<Format> format_named(std::string_view name);

std::optional<Format> format_for_path(std::string_view path);
// For help and errors: ".html (flame graph), .json.gz or .json (Firefox Profiler), ..."
std::string_view known_extensions();
// "profile.html", and so on.
std::string default_path(Format format);
// A sentence that tells how to look at a written file.
std::string viewing_hint(Format format, const std::string& path);

struct Options {
  std::vector<std::string> source_paths;  // firefox: directories and archives to embed source from
  bool thread_frames = false;             // folded: stacks start with process and thread
  bool annotate = false;                  // folded: names end in a mark such as _[j]
  bool periods = false;                   // folded: lines end in events, not samples
  uint64_t browser_limit = 400'000'000;   // unpacked data larger than this earns a warning
};

// Sets the options that are the caller's to set to what `format` needs, and no more. A profile
// that was loaded for several formats gives each the same file as one loaded for it alone.
void prepare_load(Format format, attribute::LoadOptions& load);
void prepare_load(std::span<const Format> formats, attribute::LoadOptions& load);

// Throws the Errors that write_profile would throw whatever the profile, so that they come early.
void check_output(Format format, const std::string& path, const Options& options = {});

// Warns if samples of other events were left out, unless one `--event` singled this one out.
// Returns whether it did.
bool warn_of_other_events(const profile::Profile& profile, const attribute::LoadOptions& load);

// `profile` holds samples of one event, or none. `path` appears whole or not at all; "-" is
// standard output. pprof is always gzipped, the others when `path` ends in ".gz". Throws an Error.
void write_profile(const profile::Profile& profile, Format format, const std::string& path,
                   const Options& options = {});

// Writes the page with a differential flame graph. Load both profiles for Format::kHtml. Functions
// match by name.
void write_difference(const profile::Profile& before, const profile::Profile& after,
                      const std::string& path);

}  // namespace jitagent::exporter
