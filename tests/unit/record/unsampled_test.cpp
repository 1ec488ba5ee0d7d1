#include "tools/attribute/unsampled.h"

#include <map>

#include "tests/support/catch.h"
#include "tools/base/text.h"

namespace jitagent::attribute {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;
using SamplesByName = std::map<std::string, int>;

// 1,000 samples of a millisecond each, or of 3 million cycles.
profile::Profile profile_of(const std::string& event_name) {
  const bool is_clock = event_name.starts_with("cpu-clock");
  const uint64_t period = is_clock ? kMillisecond : 3 * kMillisecond;
  profile::Profile profile;
  profile.end_ns = 1000 * kMillisecond;
  profile::Sample sample{.period = period};
  sample.event = profile.events.add(
      {event_name, is_clock ? profile::Unit::kCpuNanoseconds : profile::Unit::kOccurrences, 1000,
       1000, 1000 * period});
  profile::Thread thread;
  thread.process = profile.processes.add({});
  sample.thread = profile.threads.add(thread);
  const auto function = profile.functions.add({.name = "work", .image = profile.images.add({})});
  sample.stack = profile.stacks.add({.frame = profile.frames.add({.function = function})});
  profile.samples.assign(1000, sample);
  return profile;
}

SamplesByName samples_after(profile::Profile& profile, uint64_t user_ms, uint64_t system_ms) {
  add_unsampled_time({user_ms * kMillisecond, system_ms * kMillisecond}, profile);
  SamplesByName counts;
  for (const profile::Sample& sample : profile.samples) {
    ++counts[profile.functions[profile.frames[profile.stacks[sample.stack].frame].function].name];
  }
  return counts;
}

TEST_CASE("time that no sample saw is split by its cause") {
  profile::Profile profile = profile_of("cpu-clock:u");
  profile.diagnosis.lost = 50;
  CHECK(samples_after(profile, 1300, 700) == SamplesByName{{"work", 1000},
                                                           {"[kernel, not sampled]", 700},
                                                           {"[lost samples]", 50},
                                                           {"[not sampled]", 250}});
  CHECK(profile.events.begin()->total_period == 2000 * kMillisecond);
  CHECK(profile.diagnosis.unsampled == 1000);
  REQUIRE(profile.diagnosis.warnings.size() == 1);
  CHECK(contains(profile.diagnosis.warnings[0].text, "0.95 s of the 2.00 s"));
}

TEST_CASE("a small gap gets no warning, and one within the accounts' error no row") {
  profile::Profile small = profile_of("cpu-clock");
  CHECK(samples_after(small, 740, 300) == SamplesByName{{"work", 1000}, {"[not sampled]", 40}});
  CHECK(small.diagnosis.warnings.empty());
  for (const uint64_t user_ms : {900, 1010}) {
    profile::Profile profile = profile_of("cpu-clock");
    CHECK(samples_after(profile, user_ms, 0).size() == 1);
  }
}

TEST_CASE("cycles lack only the kernel's share, and other events nothing") {
  profile::Profile cycles = profile_of("cycles:u");
  CHECK(samples_after(cycles, 2000, 1000) ==
        SamplesByName{{"work", 1000}, {"[kernel, not sampled]", 500}});
  for (const char* name : {"cycles", "page-faults:u", "cpu-clock:k"}) {
    profile::Profile profile = profile_of(name);
    CHECK(samples_after(profile, 2000, 1000).size() == 1);
  }
}

}  // namespace
}  // namespace jitagent::attribute
