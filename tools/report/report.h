// The profile as a table of costs, for people or for programs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tools/base/json_writer.h"
#include "tools/base/output_file.h"
#include "tools/profile/profile.h"
#include "tools/report/terminal.h"

namespace jitagent::report {

enum class Grouping : uint8_t { kSymbol, kLine, kImage, kThread, kProcess, kTier };
enum class Order : uint8_t { kSelf, kTotal };

struct Options {
  Grouping by = Grouping::kSymbol;
  Order order = Order::kSelf;
  size_t limit = 0;      // rows per event; 0: all
  double threshold = 0;  // percent that a row must reach in the column that orders it
};

// Both write one table for each event that has samples, and then what became of all samples.
// Only the JSON holds the warnings too. Text for a terminal is laid out to fit it.
void write_text(const profile::Profile& profile, const Options& options, OutputFile& out);
void write_json(const profile::Profile& profile, const Options& options, OutputFile& out);

// The member "diagnosis" of the JSON of every command that reads a recording.
void write_diagnosis(const profile::Diagnosis& diagnosis, JsonWriter& json);

void write_for_terminal(const profile::Profile& profile, const Options& options,
                        const Terminal& terminal, Sink& out);

}  // namespace jitagent::report
