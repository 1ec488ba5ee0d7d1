#include "tools/report/cost.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/base/text.h"

namespace jitagent::report {

Execution execution_of(const profile::Profile& profile, const profile::Frame& frame) {
  if (frame.inline_depth > 0) return Execution::kInlined;
  if (frame.category == profile::Category::kInterpreter) {
    // The interpreter itself is no method, and has neither a file nor a short name.
    const profile::Function& function = profile.functions[frame.function];
    const bool is_method = function.file != profile::FileId::kNone || !function.short_name.empty();
    return is_method ? Execution::kInterpreted : Execution::kOther;
  }
  if (frame.category != profile::Category::kCompiled) return Execution::kOther;
  // Some runtimes give each interpreted function a piece of generated code.
  const bool is_interpreted = frame.tier != profile::TierId::kNone &&
                              profile.tiers[frame.tier].grade == profile::Tier::Grade::kInterpreted;
  return is_interpreted ? Execution::kInterpreted : Execution::kCompiled;
}

std::string_view tier_name(const profile::Profile& profile, const profile::Frame& frame) {
  using profile::Category;
  if (frame.tier != profile::TierId::kNone) return profile.tiers[frame.tier].name;
  if (frame.category == Category::kInterpreter) return "interpreted";
  return name_of(frame.category == Category::kInlined ? Category::kCompiled : frame.category);
}

std::string split_of(const Cost& cost, uint64_t least_percent) {
  std::string split;
  const auto describe = [&](Execution execution, std::string_view word) {
    const uint64_t samples = cost.samples_in(execution);
    if (samples == 0 || 100 * samples < least_percent * cost.samples) return;
    split.append(split.empty() ? "" : ", ").append(word);
    if (samples == cost.samples) return;
    split += fmt::format(" {}%", std::max<uint64_t>(1, 100 * samples / cost.samples));
  };
  describe(Execution::kInlined, "inlined");
  describe(Execution::kInterpreted, "interpreted");
  return split;
}

double percent_of(const Cost& cost, const profile::Event& event) {
  const bool weighed = event.total_period != 0;
  return 100 * static_cast<double>(weighed ? cost.period : cost.samples) /
         static_cast<double>(weighed ? event.total_period : event.sample_count);
}

double rounded_percent(double percent) {
  return std::round(percent * 1e4) / 1e4;
}

std::string describe_event(const profile::Event& event) {
  std::string samples = counted(event.sample_count, "sample");
  if (event.name.empty()) return samples;  // folded stacks do not say what was sampled
  const char* clock = event.unit == profile::Unit::kWallNanoseconds ? "wall-clock" : "CPU";
  const double seconds = static_cast<double>(event.total_period) / 1e9;
  return fmt::format("{} of {}, {}", samples, printable(event.name),
                     event.is_time() ? fmt::format("{:.2f} s of {} time", seconds, clock)
                                     : counted(event.total_period, "event"));
}

CostCounter::CostCounter(const profile::Profile& profile, std::span<const uint32_t> group_of_frame)
    : profile_(profile), links_(profile.stacks.size() + profile.samples.size()) {
  frames_.reserve(profile.frames.size());
  for (const profile::Frame& frame : profile.frames) {
    const uint32_t group = group_of_frame[frames_.size()];
    if (group >= groups_.size()) groups_.resize(group + 1);
    frames_.push_back({group, execution_of(profile, frame)});
  }
}

// Links the part of the tree that leads to these samples, and returns its first root.
uint32_t CostCounter::link(std::span<const uint32_t> samples) {
  uint32_t first_root = kEnd;
  for (const uint32_t sample : samples) {
    uint32_t child = static_cast<uint32_t>(profile_.stacks.size()) + sample;
    for (profile::StackId parent = profile_.samples[sample].stack;;) {
      const bool is_root = parent == profile::StackId::kNone;
      uint32_t& first = is_root ? first_root : links_[index_of(parent)].first_child;
      const uint32_t sibling = links_[child].next_sibling = std::exchange(first, child);
      if (is_root || sibling != kEnd) break;
      child = index_of(parent);
      parent = profile_.stacks[parent].caller;
    }
  }
  return first_root;
}

// A depth-first walk with a running sum: what the sum gains below a node is that node's total.
std::vector<GroupCost> CostCounter::count(std::span<const uint32_t> samples) {
  struct Visit {
    uint32_t next_sibling;
    FrameFacts frame;
    GroupState state_before;
    uint64_t samples_before;
    uint64_t period_before;
  };
  const auto node_count = static_cast<uint32_t>(profile_.stacks.size());
  std::vector<GroupCost> costs;
  std::vector<Visit> path;
  uint64_t sample_sum = 0;
  uint64_t period_sum = 0;
  for (uint32_t next = link(samples); next != kEnd || !path.empty();) {
    if (next < node_count) {
      const FrameFacts frame = frames_[index_of(profile_.stacks[profile::StackId{next}].frame)];
      GroupState& state = groups_[frame.group];
      if (state.result == kEnd) {
        state.result = static_cast<uint32_t>(costs.size());
        costs.emplace_back().group = frame.group;
      }
      path.push_back({links_[next].next_sibling, frame, state, sample_sum, period_sum});
      state = {state.result, true, frame.execution};
      next = std::exchange(links_[next].first_child, kEnd);
    } else if (next != kEnd) {
      const uint64_t period = profile_.samples[next - node_count].period;
      costs[path.back().state_before.result].self.add(1, period, path.back().frame.execution);
      ++sample_sum;
      period_sum += period;
      next = links_[next].next_sibling;
    } else {
      const Visit& visit = path.back();
      Cost& total = costs[visit.state_before.result].total;
      const uint64_t samples_below = sample_sum - visit.samples_before;
      const uint64_t period_below = period_sum - visit.period_before;
      total.add(samples_below, period_below, visit.frame.execution);
      // An outer frame of the same group will add these samples again. Unsigned sums wrap back.
      if (visit.state_before.is_on_path) {
        total.add(-samples_below, -period_below, visit.state_before.innermost);
      }
      groups_[visit.frame.group] = visit.state_before;
      next = visit.next_sibling;
      path.pop_back();
    }
  }
  for (const GroupCost& cost : costs) groups_[cost.group].result = kEnd;
  return costs;
}

}  // namespace jitagent::report
