// Adds up samples by any property of their frames.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace jitagent::report {

// How a method was running. kOther is for code that is no method: native, stubs, the kernel.
enum class Execution : uint8_t { kOther, kCompiled, kInlined, kInterpreted };

Execution execution_of(const profile::Profile& profile, const profile::Frame& frame);

// Code that has no tier goes by its kind: "native", "kernel".
std::string_view tier_name(const profile::Profile& profile, const profile::Frame& frame);

struct Cost {
  void add(uint64_t more_samples, uint64_t more_period, Execution execution) {
    samples += more_samples;
    period += more_period;
    samples_by_execution[static_cast<size_t>(execution)] += more_samples;
  }
  uint64_t samples_in(Execution execution) const {
    return samples_by_execution[static_cast<size_t>(execution)];
  }

  uint64_t samples = 0;
  uint64_t period = 0;
  uint64_t samples_by_execution[4] = {};
};

// "inlined", "inlined 40%, interpreted 3%", or nothing if the cost is neither. Parts below
// `least_percent` are left out.
std::string split_of(const Cost& cost, uint64_t least_percent = 0);
inline constexpr uint64_t kNotablePercent = 5;

// Weighs each sample by its period, which varies when perf aims at a frequency.
double percent_of(const Cost& cost, const profile::Event& event);

// For JSON: four decimals.
double rounded_percent(double percent);

// "1,340 samples of cpu-clock:u, 0.67 s of CPU time"
std::string describe_event(const profile::Event& event);

struct GroupCost {
  uint32_t group = 0;
  Cost self;
  Cost total;  // with all that it called. Recursion counts once, by its innermost frame's execution
};

// A thread's sample shares most of its stack with the one before, and only the rest is visited.
class CostCounter {
 public:
  // Groups are numbered from 0.
  CostCounter(const profile::Profile& profile, std::span<const uint32_t> group_of_frame);

  // One entry for each group in the stacks of these samples, which are indexes into the profile's.
  std::vector<GroupCost> count(std::span<const uint32_t> samples);

 private:
  static constexpr uint32_t kNoResult = UINT32_MAX;

  struct FrameFacts {
    uint32_t group;
    Execution execution;
  };
  struct GroupState {
    uint32_t result = kNoResult;
    bool is_on_path = false;
    Execution innermost = Execution::kOther;
  };

  // A frame on the current stack, and the running sums from when it came.
  struct Visit {
    profile::StackId stack;
    FrameFacts frame;
    GroupState state_before;
    uint64_t samples_before;
    uint64_t period_before;
  };

  void move_to(profile::StackId stack);
  void enter(profile::StackId stack);
  void leave();

  const profile::Profile& profile_;
  std::vector<FrameFacts> frames_;
  std::vector<GroupState> groups_;
  std::vector<GroupCost> costs_;
  std::vector<Visit> path_;
  std::vector<profile::StackId> to_enter_;
  uint64_t sample_sum_ = 0;
  uint64_t period_sum_ = 0;
};

}  // namespace jitagent::report
