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
    : profile_(profile) {
  frames_.reserve(profile.frames.size());
  for (const profile::Frame& frame : profile.frames) {
    const uint32_t group = group_of_frame[frames_.size()];
    if (group >= groups_.size()) groups_.resize(group + 1);
    frames_.push_back({group, execution_of(profile, frame)});
  }
}

void CostCounter::enter(profile::StackId stack) {
  const FrameFacts frame = frames_[index_of(profile_.stacks[stack].frame)];
  GroupState& state = groups_[frame.group];
  if (state.result == kNoResult) {
    state.result = static_cast<uint32_t>(costs_.size());
    costs_.emplace_back().group = frame.group;
  }
  path_.push_back({stack, frame, state, sample_sum_, period_sum_});
  state = {state.result, true, frame.execution};
}

// What the running sums gained while the frame was on the stack is its total.
void CostCounter::leave() {
  const Visit& visit = path_.back();
  Cost& total = costs_[visit.state_before.result].total;
  const uint64_t samples = sample_sum_ - visit.samples_before;
  const uint64_t period = period_sum_ - visit.period_before;
  total.add(samples, period, visit.frame.execution);
  // An outer frame of the same group will add these samples again. Unsigned sums wrap back.
  if (visit.state_before.is_on_path) total.add(-samples, -period, visit.state_before.innermost);
  groups_[visit.frame.group] = visit.state_before;
  path_.pop_back();
}

// A caller's id is lower than its callees', so the higher of two ids is no ancestor of the other.
void CostCounter::move_to(profile::StackId stack) {
  while (stack != profile::StackId::kNone && (path_.empty() || stack != path_.back().stack)) {
    if (path_.empty() || stack > path_.back().stack) {
      to_enter_.push_back(stack);
      stack = profile_.stacks[stack].caller;
    } else {
      leave();
    }
  }
  while (stack == profile::StackId::kNone && !path_.empty()) leave();
  for (; !to_enter_.empty(); to_enter_.pop_back()) enter(to_enter_.back());
}

std::vector<GroupCost> CostCounter::count(std::span<const uint32_t> samples) {
  struct Leaf {
    profile::StackId stack;
    uint64_t period;
  };
  std::vector<std::vector<Leaf>> by_thread(profile_.threads.size());
  for (const uint32_t index : samples) {
    const profile::Sample& sample = profile_.samples[index];
    by_thread[index_of(sample.thread)].push_back({sample.stack, sample.period});
  }
  for (const std::vector<Leaf>& leaves : by_thread) {
    for (const Leaf& leaf : leaves) {
      move_to(leaf.stack);
      const Visit& top = path_.back();
      costs_[top.state_before.result].self.add(1, leaf.period, top.frame.execution);
      ++sample_sum_;
      period_sum_ += leaf.period;
    }
  }
  move_to(profile::StackId::kNone);
  for (const GroupCost& cost : costs_) groups_[cost.group].result = kNoResult;
  return std::exchange(costs_, {});
}

}  // namespace jitagent::report
