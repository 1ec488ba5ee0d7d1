// One profile from the files that the user named: recordings, pprof profiles or folded stacks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/attribute/load.h"
#include "tools/base/input_file.h"
#include "tools/profile/selection.h"

namespace jitagent::inputs {

struct Options {
  attribute::LoadOptions load;  // its `input` is not used
  profile::Selection selection;
  std::string needs_recording;  // the option, if any, that a saved profile cannot serve
  bool shows_time = false;      // the output has a timeline, which a saved profile cannot fill
};

// Merges the files, each known by its content, and applies the selection. Throws an Error.
profile::Profile load(const std::vector<std::string>& paths, const Options& options);

// What a file of any size may make a reader do.
struct Limits {
  uint64_t samples = uint64_t{1} << 24;  // beyond this, counts are read as weights
  uint64_t free_memory = uint64_t{128} << 20;
};

// Nothing, if the file is neither pprof nor folded stacks, gzipped or not.
std::optional<profile::Profile> read_saved(const InputFile& file,
                                           const attribute::LoadOptions& options,
                                           const Limits& limits = {});

}  // namespace jitagent::inputs
