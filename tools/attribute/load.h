// From a recording, its dumps and its binaries to a Profile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace jitagent {
class InputFile;
}

namespace jitagent::events {
class Source;
}

namespace jitagent::profile {
class CodeReader;
}

namespace jitagent::symbols {
class SymbolCache;
}

namespace jitagent::attribute {

// kJitagent: `jitagent record` is reading what it has just recorded. Cures then name its flags.
enum class Recorder : uint8_t { kUnknown, kJitagent };

struct LoadOptions {
  std::string input = "perf.data";  // a file, a directory, or "-" for standard input
  std::vector<std::string> jit_dirs;
  std::string symfs;
  std::string kallsyms;  // empty: the running kernel's, if that is the recorded one

  // A sample must match one entry of each list that is not empty.
  std::vector<std::string> processes;  // a pid, or a name with shell wildcards
  std::vector<std::string> threads;    // a tid, or a name with shell wildcards
  std::vector<std::string> events;     // a name, with or without its ":modifiers"
  std::optional<double> from_seconds;  // counted from the first sample
  std::optional<double> to_seconds;

  bool inline_frames = true;
  bool bodies = false;       // keep compiled bodies apart, as name~n and name%n
  bool stale_names = false;  // go on naming code after its dump lost records or was closed

  // For the caller to set; no command-line option does.
  Recorder recorder = Recorder::kUnknown;
  std::string
      command_line;  // of the recorder, where the recording's own would not name the program
  profile::Detail detail = profile::Detail::kAddresses;
  bool one_event = false;     // of the matching events, keep only the first that has samples
  bool call_stacks = true;    // false: only the innermost machine frame of each sample
  bool native_lines = false;  // read native code's DWARF line tables, which can be slow
  bool code_events = true;
  symbols::SymbolCache* symbol_cache = nullptr;
  // Is called with the finished profile, while its dumps and binaries are still open.
  std::function<void(profile::Profile&, profile::CodeReader&)> with_code;
};

// Throws an Error for a recording that cannot be read and for a filter that matches nothing.
// Missing dumps and binaries are in the profile's diagnosis instead. A recording may hold no
// samples. Shows its progress on a terminal.
profile::Profile load(const LoadOptions& options);

// For a recording that came through a pipe.
profile::Profile load(InputFile file, const LoadOptions& options);

// For a recording that is open already; `options.input` only says where to look for dumps.
profile::Profile load(events::Source& source, const LoadOptions& options);

}  // namespace jitagent::attribute
