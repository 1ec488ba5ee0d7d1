// Adds up one event's samples by symbol, line, image, thread, process or tier.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tools/report/cost.h"
#include "tools/report/report.h"

namespace jitagent::report {

// What the grouping does not tell apart is empty or 0. Views point into the profile.
struct Row {
  Cost self;
  Cost total;  // with all that it called; recursion counts once
  std::string_view application;
  std::string_view image;
  std::string_view module;
  std::string_view symbol;
  std::string_view short_symbol;
  std::string_view file;
  std::string_view thread;
  std::string_view tier;
  uint32_t line = 0;
  int32_t pid = 0;
  int32_t tid = 0;
};

struct CostTable {
  double percent_of(const Cost& cost) const { return report::percent_of(cost, *event); }

  const profile::Event* event = nullptr;
  bool has_totals = false;  // some total differs from its self cost
  bool has_several_jit_images = false;
  std::vector<Row> rows;    // in order
  size_t omitted_rows = 0;  // by the limit or the threshold
};

// "Foo.java:12"
std::string source_line_of(const Row& row);

// One for each event that has samples.
std::vector<CostTable> make_tables(const profile::Profile& profile, const Options& options);

}  // namespace jitagent::report
