// What changed between two profiles, and whether sampling noise can explain it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/report/methods.h"
#include "tools/report/report.h"

namespace jitagent::report {

// What must move beyond noise for a function to count as changed. Either measure alone misleads:
// when one function gets faster all other shares rise, and a busy machine raises all times.
enum class Measure : uint8_t { kBoth, kShare, kTime };

enum class Verdict : uint8_t { kNoise, kSlower, kFaster, kShareOnly, kTimeOnly };

// "noise", "slower", "faster", "share only", "time only"
std::string_view name_of(Verdict verdict);

struct Change {
  bool is_real() const { return verdict == Verdict::kSlower || verdict == Verdict::kFaster; }

  Cost before;
  Cost after;
  double before_percent = 0;
  double after_percent = 0;
  // In percent of the whole of the first profile; by shares, the difference of the two.
  double growth = 0;
  Verdict verdict = Verdict::kNoise;
};

struct ComparedMethod {
  std::string name;
  std::string label;
  Change self;
  Change total;
};

// Each profile has samples of one event.
struct Comparison {
  // Throws an Error if times are asked for and the events do not measure the same.
  // A change must pass `tolerance`, in percent of the whole, by more than sampling noise explains.
  Comparison(const profile::Profile& first, const profile::Profile& second, Measure asked,
             double tolerance);

  // The real changes first, each part with the largest first.
  std::vector<const ComparedMethod*> ranked(Change ComparedMethod::*cost) const;

  // Describes each real growth of more than `percent`, the whole profile's first.
  std::vector<std::string> regressions_above(double percent) const;

  const profile::Profile& before;
  const profile::Profile& after;
  bool has_times = false;  // the periods of the two can be compared
  Measure measure;
  Change whole;
  std::vector<ComparedMethod> methods;
};

// `limit` is the number of rows for each cost; 0: all.
void write_comparison_text(const Comparison& comparison, size_t limit, const Terminal& terminal,
                           Sink& out);
void write_comparison_json(const Comparison& comparison, size_t limit, Sink& out);

}  // namespace jitagent::report
