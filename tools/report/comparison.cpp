// Samples are taken as independent draws. A share is then binomial, and a time is a Poisson count
// times the period. Both are compared with a likelihood-ratio test (G-test).
#include "tools/report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/profile/merge.h"

namespace jitagent::report {
namespace {

// The chance that noise alone gets any function of a comparison flagged. It is shared out among the
// tests (Bonferroni), because thousands of functions are tested at once.
constexpr double kFalseAlarmRate = 0.01;
// Costs with fewer samples in both profiles together are not tested, and so use up none of that.
constexpr uint64_t kFewestSamples = 10;

// A profile as so many samples of equal weight. Uneven periods make it worth fewer (Kish).
struct Draws {
  explicit Draws(const profile::Profile& profile) {
    double squares = 0;
    for (const profile::Sample& sample : profile.samples) {
      squares += static_cast<double>(sample.period) * static_cast<double>(sample.period);
    }
    period = static_cast<double>(only_event(profile).total_period);
    count = squares > 0 ? period * period / squares : static_cast<double>(profile.samples.size());
  }

  double period = 0;
  double count = 0;
};

// One cell's part of the G statistic, with Yates's correction for small counts.
double deviance(double observed, double expected) {
  observed -= std::clamp(observed - expected, -0.5, 0.5);
  if (expected <= 0) return 0;
  return 2 * ((observed > 0 ? observed * std::log(observed / expected) : 0) - observed + expected);
}

// How badly "a part `fraction` of all these draws falls to the first profile" fits.
double misfit(double first, double second, double fraction) {
  const double sum = first + second;
  return deviance(first, sum * fraction) + deviance(second, sum * (1 - fraction));
}

class NoiseTest {
 public:
  NoiseTest(const Comparison& comparison, size_t test_count, double tolerance)
      : before_(comparison.before),
        after_(comparison.after),
        level_(kFalseAlarmRate / static_cast<double>(test_count)),
        tolerance_(tolerance) {}

  // Each gives +1, -1, or 0 for a change that noise explains.
  int share_direction(const Change& change) const {
    const double first = change.before_percent / 100 * before_.count;
    const double second =
        less_tolerance(change.before_percent, change.after_percent) / 100 * after_.count;
    const double fraction = before_.count / (before_.count + after_.count);
    const double statistic = misfit(first, second, fraction) +
                             misfit(before_.count - first, after_.count - second, fraction);
    return direction(statistic, change.after_percent > change.before_percent);
  }

  int time_direction(const Change& change) const {
    const double scale = after_.period / before_.period;
    const double first = change.before_percent / 100 * before_.count;
    const double second = less_tolerance(change.before_percent, change.after_percent * scale) /
                          scale / 100 * after_.count;
    const double first_rate = before_.count / before_.period;
    const double second_rate = after_.count / after_.period;
    return direction(misfit(first, second, first_rate / (first_rate + second_rate)),
                     change.after.period > change.before.period);
  }

 private:
  // No two runs are alike, however many samples they have: compilers and start-up vary.
  double less_tolerance(double before, double after) const {
    return after - std::clamp(after - before, -tolerance_, tolerance_);
  }

  int direction(double statistic, bool rose) const {
    const double probability = std::erfc(std::sqrt(std::max(statistic, 0.0) / 2));
    return probability >= level_ ? 0 : rose ? 1 : -1;
  }

  Draws before_;
  Draws after_;
  double level_;
  double tolerance_;
};

bool is_testable(const Change& change) {
  return change.before.samples + change.after.samples >= kFewestSamples;
}

void measure_change(Change& change, const Comparison& comparison) {
  const profile::Event& first = only_event(comparison.before);
  change.before_percent = percent_of(change.before, first);
  change.after_percent = percent_of(change.after, only_event(comparison.after));
  const bool by_share = comparison.measure == Measure::kShare;
  change.growth =
      (by_share ? change.after_percent : percent_of(change.after, first)) - change.before_percent;
}

Verdict verdict_of(const Change& change, Measure measure, const NoiseTest& test) {
  if (!is_testable(change)) return Verdict::kNoise;
  const int share = measure == Measure::kTime ? 0 : test.share_direction(change);
  const int time = measure == Measure::kShare ? 0 : test.time_direction(change);
  if (share == 0 && time == 0) return Verdict::kNoise;
  if (measure == Measure::kBoth && share != time) {
    return time != 0 ? Verdict::kTimeOnly : Verdict::kShareOnly;
  }
  return share + time > 0 ? Verdict::kSlower : Verdict::kFaster;
}

std::vector<ComparedMethod> match_by_name(const Methods& before, const Methods& after) {
  std::map<std::string_view, ComparedMethod> by_name;
  for (const auto& [methods, side] :
       {std::pair(&before, &Change::before), {&after, &Change::after}}) {
    for (const Method& method : methods->all()) {
      if (method.total.samples == 0) continue;
      ComparedMethod& compared = by_name[method.name];
      compared.name = method.name;
      if (method.label.size() > compared.label.size()) compared.label = method.label;
      compared.self.*side = method.self;
      compared.total.*side = method.total;
    }
  }
  std::vector<ComparedMethod> matched;
  matched.reserve(by_name.size());
  for (auto& [name, compared] : by_name) matched.push_back(std::move(compared));
  return matched;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::string_view kNames[] = {"noise", "slower", "faster", "share only", "time only"};
  return kNames[static_cast<size_t>(verdict)];
}

Comparison::Comparison(const profile::Profile& first, const profile::Profile& second, Measure asked,
                       double tolerance)
    : before(first), after(second), methods(match_by_name(Methods(first), Methods(second))) {
  const profile::Event& old_event = only_event(before);
  const profile::Event& new_event = only_event(after);
  has_times = measure_the_same(old_event, new_event) && old_event.total_period != 0 &&
              new_event.total_period != 0;
  if (!has_times && asked == Measure::kTime) {
    throw Error("the two profiles do not measure the same thing, so their times cannot be compared",
                "Use --by share.");
  }
  measure = has_times ? asked : Measure::kShare;
  whole.before.add(old_event.sample_count, old_event.total_period, Execution::kOther);
  whole.after.add(new_event.sample_count, new_event.total_period, Execution::kOther);
  measure_change(whole, *this);
  if (measure != Measure::kShare)
    whole.verdict = verdict_of(whole, Measure::kTime, {*this, 1, tolerance});

  size_t test_count = 1;
  for (const ComparedMethod& method : methods) {
    test_count += (is_testable(method.self) ? 1 : 0) + (is_testable(method.total) ? 1 : 0);
  }
  const NoiseTest test(*this, test_count, tolerance);
  for (ComparedMethod& method : methods) {
    for (Change* change : {&method.self, &method.total}) {
      measure_change(*change, *this);
      change->verdict = verdict_of(*change, measure, test);
    }
  }
}

std::vector<const ComparedMethod*> Comparison::ranked(Change ComparedMethod::*cost) const {
  std::vector<const ComparedMethod*> order;
  for (const ComparedMethod& method : methods) {
    if ((method.*cost).before.samples + (method.*cost).after.samples > 0) order.push_back(&method);
  }
  const auto rank = [&](const ComparedMethod* method) {
    const Change& change = method->*cost;
    // The roots of all stacks only repeat what happened to the whole.
    const bool by_share = !change.is_real() && cost == &ComparedMethod::total;
    return std::pair(
        change.is_real(),
        std::abs(by_share ? change.after_percent - change.before_percent : change.growth));
  };
  std::stable_sort(order.begin(), order.end(), [&](auto* a, auto* b) { return rank(a) > rank(b); });
  return order;
}

std::vector<std::string> Comparison::regressions_above(double percent) const {
  const auto fails = [&](const Change& change) {
    return change.verdict == Verdict::kSlower && change.growth > percent;
  };
  std::vector<std::string> lines;
  if (fails(whole)) lines.push_back(fmt::format("{:+.1f}%  the whole profile", whole.growth));
  for (const auto cost : {&ComparedMethod::self, &ComparedMethod::total}) {
    const bool is_self = cost == &ComparedMethod::self;
    for (const ComparedMethod* method : ranked(cost)) {
      if (!fails(method->*cost) || (!is_self && fails(method->self))) continue;
      lines.push_back(fmt::format("{:+.1f}%  {} cost of {}", (method->*cost).growth,
                                  is_self ? "self" : "total", printable(method->name)));
    }
  }
  return lines;
}

}  // namespace jitagent::report
