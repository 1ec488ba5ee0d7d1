#include "tools/attribute/sample_filter.h"

#include <algorithm>
#include <map>

#include "tools/base/error.h"
#include "tools/process/validity.h"

namespace jitagent::attribute {
namespace {

using profile::EventId;

constexpr std::string_view kWallClockName = "wall-clock";

// "cycles" stands for "cycles:u", "cycles/period=1000/" and "cpu_core/cycles/" too.
bool names_event(const std::string& word, const std::string& name) {
  return name == word || name.starts_with(word + ":") || name.starts_with(word + "/") ||
         name.find("/" + word + "/") != std::string::npos ||
         (name.find('/') != std::string::npos && names_event(word, events::name_without_pmu(name)));
}

std::vector<bool> select_events(const std::vector<std::string>& words,
                                std::span<const events::EventKind> events) {
  std::vector<bool> wanted(events.size(), words.empty());
  const bool has_waits =
      std::ranges::count(events, events::Unit::kWallNanoseconds, &events::EventKind::unit) > 0;
  for (const std::string& word : words) {
    if (word.starts_with(kWallClockName) && has_waits)
      return std::vector<bool>(events.size(), true);
    std::string names;
    bool found = false;
    for (size_t i = 0; i < events.size(); ++i) {
      if (names_event(word, events[i].name)) wanted[i] = found = true;
      if (events[i].takes_samples) names += (names.empty() ? "" : ", ") + events[i].name;
    }
    if (!found) throw Error("the recording has no event called " + word, "It has " + names + ".");
  }
  return wanted;
}

uint64_t after_seconds(uint64_t time_ns, double seconds) {
  constexpr double kLongestNs = 1e18;
  return process::saturating_add(time_ns,
                                 static_cast<uint64_t>(std::min(seconds * 1e9, kLongestNs)));
}

}  // namespace

SampleFilter::SampleFilter(const LoadOptions& options, std::span<const events::EventKind> events,
                           std::span<const uint64_t> samples_per_event, uint64_t first_ns,
                           uint64_t last_ns, profile::Profile& profile)
    : from_ns_(after_seconds(first_ns, options.from_seconds.value_or(0))),
      to_ns_(options.to_seconds ? std::min(last_ns, after_seconds(first_ns, *options.to_seconds))
                                : last_ns) {
  profile.start_ns = from_ns_;
  profile.end_ns = std::max(from_ns_, to_ns_);

  // On a CPU with several kinds of core, perf makes one event for each kind's PMU.
  const std::vector<bool> wanted = select_events(options.events, events);
  std::map<std::string, EventId> by_bare_name;
  // Running and waiting make up one event, unless the user asks for the running alone.
  bool is_wall_clock = false;
  for (size_t i = 0; i < events.size(); ++i) {
    is_wall_clock |= wanted[i] && events[i].unit == events::Unit::kWallNanoseconds;
  }
  EventId wall_clock = EventId::kNone;
  EventId first_with_samples = EventId::kNone;
  for (size_t i = 0; i < events.size(); ++i) {
    const events::EventKind& event = events[i];
    const std::string bare_name = wanted[i] ? events::name_without_pmu(event.name) : "";
    const auto sibling = bare_name.empty() ? by_bare_name.end() : by_bare_name.find(bare_name);
    EventId id = EventId::kNone;
    if (is_wall_clock && wanted[i] && event.unit != events::Unit::kOccurrences) {
      if (wall_clock == EventId::kNone) {
        wall_clock = profile.events.add(
            {std::string(kWallClockName) + (event.name.ends_with(":u") ? ":u" : ""),
             events::Unit::kWallNanoseconds, event.frequency_hz});
      }
      id = wall_clock;
    } else if (sibling != by_bare_name.end() &&
               profile.events[sibling->second].name != event.name) {
      id = sibling->second;
      profile.events[id].name = bare_name;
    } else {
      id = by_bare_name[bare_name] =
          profile.events.add({event.name, event.unit, event.frequency_hz});
    }
    event_ids_.push_back(wanted[i] ? id : EventId::kNone);
    if (first_with_samples == EventId::kNone && samples_per_event[i] > 0) {
      first_with_samples = event_ids_.back();
    }
  }
  if (!options.one_event) return;
  std::ranges::replace_if(
      event_ids_, [&](EventId id) { return id != first_with_samples; }, EventId::kNone);
}

}  // namespace jitagent::attribute
