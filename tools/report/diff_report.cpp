// A comparison as text and as JSON.
#include <algorithm>
#include <set>

#include "tools/base/text.h"
#include "tools/report/comparison.h"

namespace jitagent::report {
namespace {

using CostOfMethod = Change ComparedMethod::*;

Style style_of(const Change& change) {
  if (!change.is_real()) return Style::kDim;
  return change.verdict == Verdict::kSlower ? Style::kRed : Style::kGreen;
}

// One unit for a whole table, so that its numbers compare at a glance.
std::string amount_of(const Cost& cost, const Comparison& comparison) {
  if (!comparison.has_times) return "";
  if (!only_event(comparison.before).is_time()) return with_commas(cost.period);
  const auto nanoseconds = static_cast<double>(cost.period);
  constexpr uint64_t kLongRunNs = 10'000'000'000;
  return std::max(comparison.whole.before.period, comparison.whole.after.period) < kLongRunNs
             ? fmt::format("{:.0f} ms", nanoseconds / 1e6)
             : fmt::format("{:.2f} s", nanoseconds / 1e9);
}

std::string relative_change(const Change& change, Measure measure) {
  if (change.before.samples == 0) return "new";
  if (change.after.samples == 0) return "gone";
  if (measure == Measure::kShare) return fmt::format("{:+.1f} pt", change.growth);
  const double ratio = 1 + change.growth / std::max(change.before_percent, 1e-9);
  return ratio >= 10 ? fmt::format("{:.0f}x", ratio) : fmt::format("{:+.0f}%", 100 * (ratio - 1));
}

void write_changes(const Comparison& comparison, CostOfMethod cost, size_t limit,
                   const Terminal& terminal, Sink& out) {
  using Fit = TextTable::Fit;
  const bool is_self = cost == &ComparedMethod::self;
  TextTable table({{"before"},
                   {"after"},
                   {"before", Fit::kNumber, 0, 1},
                   {"after", Fit::kNumber, 0, 1},
                   {"change"},
                   {"", Fit::kWhole},
                   {is_self ? "self cost of" : "total cost of", Fit::kCutStart, 22}});
  const std::vector<const ComparedMethod*> methods = comparison.ranked(cost);
  const size_t shown = limit == 0 ? methods.size() : std::min(limit, methods.size());
  for (size_t i = 0; i < shown; ++i) {
    const Change& change = methods[i]->*cost;
    const Style quiet = change.is_real() ? Style::kPlain : Style::kDim;
    table.add_row({{fmt::format("{:.1f}%", change.before_percent), quiet},
                   {fmt::format("{:.1f}%", change.after_percent), quiet},
                   {amount_of(change.before, comparison), quiet},
                   {amount_of(change.after, comparison), quiet},
                   {relative_change(change, comparison.measure), style_of(change)},
                   {std::string(name_of(change.verdict)), style_of(change)},
                   {printable(terminal.width == 0 ? methods[i]->name : methods[i]->label),
                    change.is_real() ? Style::kBold : Style::kDim}});
  }
  out.put('\n');
  table.write(terminal, out);
  const auto hidden = std::count_if(methods.begin() + static_cast<ptrdiff_t>(shown), methods.end(),
                                    [&](auto* method) { return (method->*cost).is_real(); });
  if (hidden > 0) out.print("... and {}\n", counted(hidden, "more change"));
}

std::string explanation_of(const Comparison& comparison, size_t limit) {
  std::set<Verdict> shown;
  for (const CostOfMethod cost : {&ComparedMethod::self, &ComparedMethod::total}) {
    const std::vector<const ComparedMethod*> methods = comparison.ranked(cost);
    for (size_t i = 0; i < methods.size() && (limit == 0 || i < limit); ++i) {
      shown.insert((methods[i]->*cost).verdict);
    }
  }
  std::string text;
  if (shown.contains(Verdict::kNoise)) {
    text += "noise: within --tolerance and what sampling can explain.\n";
  }
  if (shown.contains(Verdict::kShareOnly)) {
    text += "share only: the share moved, but the time is within noise.\n";
  }
  if (shown.contains(Verdict::kTimeOnly)) {
    text += "time only: the time moved, but the share is within noise.\n";
  }
  return text;
}

void write_change(const char* key, const Change& change, JsonWriter& json) {
  json.key(key)
      .begin_object()
      .field("before_samples", change.before.samples)
      .field("after_samples", change.after.samples)
      .field("before_period", change.before.period)
      .field("after_period", change.after.period)
      .field("before_percent", rounded_percent(change.before_percent))
      .field("after_percent", rounded_percent(change.after_percent))
      .field("growth_percent", rounded_percent(change.growth))
      .field("verdict", name_of(change.verdict))
      .end_object();
}

void write_side(const char* key, const profile::Profile& profile, JsonWriter& json) {
  json.key(key).begin_object().field("event", only_event(profile).name);
  write_diagnosis(profile.diagnosis, json);
  json.end_object();
}

}  // namespace

void write_comparison_text(const Comparison& comparison, size_t limit, const Terminal& terminal,
                           Sink& out) {
  out.write(
      terminal.wrapped("Before: " + describe_event(only_event(comparison.before)), Style::kBold));
  out.write(
      terminal.wrapped("After:  " + describe_event(only_event(comparison.after)), Style::kBold));
  const Change& whole = comparison.whole;
  if (!comparison.has_times) {
    out.write(terminal.wrapped("They measure different things, so only shares are compared."));
  } else if (comparison.measure != Measure::kShare) {
    out.write(terminal.wrapped(fmt::format("In all: {:+.1f}%{}", whole.growth,
                                           whole.is_real() ? "" : ", which noise can explain"),
                               whole.is_real() ? style_of(whole) : Style::kPlain));
  }
  write_changes(comparison, &ComparedMethod::self, limit, terminal, out);
  const auto& methods = comparison.methods;
  if (std::any_of(methods.begin(), methods.end(), [](const ComparedMethod& method) {
        return method.total.before.samples + method.total.after.samples !=
               method.self.before.samples + method.self.after.samples;
      })) {
    write_changes(comparison, &ComparedMethod::total, limit, terminal, out);
  }
  out.put('\n');
  if (std::none_of(methods.begin(), methods.end(), [](const ComparedMethod& method) {
        return method.self.is_real() || method.total.is_real();
      })) {
    out.write(terminal.wrapped("No function stands out as slower or faster."));
  }
  out.write(terminal.wrapped(explanation_of(comparison, limit), Style::kDim));
}

void write_comparison_json(const Comparison& comparison, size_t limit, Sink& out) {
  constexpr std::string_view kMeasures[] = {"both", "share", "time"};
  JsonWriter json(out);
  json.begin_object().field("by", kMeasures[static_cast<size_t>(comparison.measure)]);
  write_side("before", comparison.before, json);
  write_side("after", comparison.after, json);
  write_change("whole", comparison.whole, json);
  json.key("functions").begin_array();
  std::set<const ComparedMethod*> written;
  for (const CostOfMethod cost : {&ComparedMethod::self, &ComparedMethod::total}) {
    const std::vector<const ComparedMethod*> methods = comparison.ranked(cost);
    for (size_t i = 0; i < methods.size() && (limit == 0 || i < limit); ++i) {
      if (!written.insert(methods[i]).second) continue;
      json.begin_object().field("symbol", methods[i]->name);
      write_change("self", methods[i]->self, json);
      write_change("total", methods[i]->total, json);
      json.end_object();
    }
  }
  json.end_array().end_object();
}

}  // namespace jitagent::report
