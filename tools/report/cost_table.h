// Adds up one event's samples by symbol, line, image, thread or process.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tools/report/report.h"

namespace jitagent::report {

struct Cost {
  uint64_t samples = 0;
  uint64_t inlined_samples = 0;
  uint64_t period = 0;
};

// What the grouping does not tell apart is empty or 0. Views point into the profile.
struct Row {
  Cost self;
  Cost total;  // with all that it called; recursion counts once
  std::string_view application;
  std::string_view image;
  std::string_view symbol;
  std::string_view file;
  std::string_view thread;
  uint32_t line = 0;
  int32_t pid = 0;
  int32_t tid = 0;
};

struct CostTable {
  // Percentages weigh each sample by its period, which varies when perf aims at a frequency.
  double percent_of(const Cost& cost) const;

  const profile::Event* event = nullptr;
  bool has_totals = false;  // some total differs from its self cost
  std::vector<Row> rows;    // in order
  size_t omitted_rows = 0;  // by the limit or the threshold
};

// One for each event that has samples.
std::vector<CostTable> make_tables(const profile::Profile& profile, const Options& options);

}  // namespace jitagent::report
