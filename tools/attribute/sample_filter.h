// Decides which events and which time the user asked for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tools/attribute/load.h"
#include "tools/events/description.h"
#include "tools/events/records.h"

namespace jitagent::attribute {

// Why a sample is not in the profile.
enum class Skip : uint8_t { kNone, kEvent, kTime, kProcess, kThread, kMalformed };
inline constexpr size_t kSkipCount = 6;

class SampleFilter {
 public:
  // Adds the profile's events, and sets its span of time. Throws an Error for an event that the
  // recording lacks.
  SampleFilter(const LoadOptions& options, std::span<const events::EventKind> events,
               std::span<const uint64_t> samples_per_event, uint64_t first_ns, uint64_t last_ns,
               profile::Profile& profile);

  Skip check(const events::Sample& sample) const {
    if (event_of(sample) == profile::EventId::kNone) return Skip::kEvent;
    return sample.time_ns < from_ns_ || sample.time_ns > to_ns_ ? Skip::kTime : Skip::kNone;
  }
  profile::EventId event_of(const events::Sample& sample) const { return event_ids_[sample.event]; }

 private:
  std::vector<profile::EventId> event_ids_;  // kNone: not wanted
  uint64_t from_ns_;
  uint64_t to_ns_;
};

}  // namespace jitagent::attribute
