// The parts of `jitagent inspect`'s output. Each is printed as text, or added as fields to an open
// JSON object.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "tools/base/json_writer.h"
#include "tools/base/output_file.h"
#include "tools/jitdump/dump.h"

namespace jitagent::inspect {

// In JSON too, since readers that hold numbers as doubles would round an address.
inline std::string hex(uint64_t number) {
  return fmt::format("{:#x}", number);
}

// Seconds, as `perf script` shows them; a CPU counter stays a count.
std::string time_text(jitdump::Clock clock, uint64_t timestamp);

void print_summary(const jitdump::Dump& dump, OutputFile& out);
void write_summary(const jitdump::Dump& dump, JsonWriter& json);

void print_records(const jitdump::Dump& dump, OutputFile& out);
void write_records(const jitdump::Dump& dump, JsonWriter& json);

using Functions = std::vector<const jitdump::Body*>;

enum class Depth : uint8_t {
  kList,
  kSource,  // with lines and inline stacks
  kCode,    // and with the code's bytes
};

// By load time. `pattern` is a hexadecimal address inside the code, or a part of the name.
Functions find_functions(const jitdump::Dump& dump, const std::string& pattern);

void print_functions(const jitdump::Dump& dump, const Functions& bodies, Depth depth,
                     OutputFile& out);
void write_functions(const jitdump::Dump& dump, const Functions& bodies, Depth depth,
                     JsonWriter& json);

}  // namespace jitagent::inspect
