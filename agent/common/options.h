// The comma-separated options that both agents take.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "libopagent.h"

namespace jitagent::agent {

struct Options {
  std::string dir;        // empty: libopagent's choice
  uint64_t max_size = 0;  // 0: libopagent's choice
  op_format format = OP_FORMAT_DEFAULT;
  bool lines = true;
  bool unwind = false;
  bool interpreted = true;  // together with `unwind`
  bool perf = true;
  bool verbose = false;
  bool stop = false;
  bool help = false;
  bool version = false;
  bool only_asks = false;  // nothing but help or version was given, so nothing is to be recorded
};

struct ParsedOptions {
  Options options;
  std::string error;  // the first mistake and its cure; empty if there is none
};

ParsedOptions parse_options(std::string_view text);

// Parses `text`, which may be null, and answers `help` and `version`. After a mistake it says so
// and returns nothing.
std::optional<Options> read_options(const char* text);

}  // namespace jitagent::agent
