// Decides which samples the user asked for.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tools/attribute/process_model.h"
#include "tools/profile/load.h"

namespace jitagent::profile {

// Why a sample is not in the profile.
enum class Skip : uint8_t { kNone, kEvent, kTime, kProcess, kThread, kMalformed };
inline constexpr size_t kSkipCount = 6;

class SampleFilter {
 public:
  // Throws an Error for an event that the recording lacks.
  SampleFilter(const LoadOptions& options, const std::vector<perf_data::Event>& events,
               std::span<const uint64_t> samples_per_event, uint64_t first_ns, uint64_t last_ns);

  Skip check(const perf_data::Sample& sample) const {
    if (!wanted_events_[sample.event]) return Skip::kEvent;
    return sample.time_ns < from_ns_ || sample.time_ns > to_ns_ ? Skip::kTime : Skip::kNone;
  }
  Skip check(const attribute::Thread& thread) const;

  uint64_t from_ns() const { return from_ns_; }
  uint64_t to_ns() const { return to_ns_; }

 private:
  const LoadOptions& options_;
  std::vector<bool> wanted_events_;
  uint64_t from_ns_;
  uint64_t to_ns_;
};

// Its own name, else its process's.
const std::string& name_of(const attribute::Thread& thread);

// By the names that HotSpot, OpenJ9 and .NET give their threads, cut to 15 characters.
ThreadRole role_of(std::string_view thread_name);

}  // namespace jitagent::profile
