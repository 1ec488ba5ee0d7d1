// Counts what became of each sample, and works out the diagnosis.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "tools/perf_data/recording.h"
#include "tools/profile/sample_filter.h"
#include "tools/profile/stack_builder.h"

namespace jitagent::profile {

class Findings {
 public:
  void count_skipped(Skip why) { ++skipped_[static_cast<size_t>(why)]; }
  uint64_t skipped(Skip why) const { return skipped_[static_cast<size_t>(why)]; }
  void count(const Profile& profile, const CallChain& chain, const BuiltStack& built);

  // `first_ns` is the time from which --to counts.
  Diagnosis diagnose(const Profile& profile, const perf_data::Metadata& metadata,
                     const perf_data::PassSummary& summary, const attribute::Locator& locator,
                     uint64_t first_ns) const;

 private:
  uint64_t with(attribute::Problem problem) const {
    return problems_[static_cast<size_t>(problem)];
  }
  void warn_of_names(const Profile& profile, Diagnosis& diagnosis) const;
  void warn_of_stacks(const perf_data::Metadata& metadata, Diagnosis& diagnosis) const;

  std::array<uint64_t, kSkipCount> skipped_{};
  std::array<uint64_t, attribute::kProblemCount> problems_{};
  std::map<std::pair<attribute::Problem, ImageId>, uint64_t> problems_by_image_;
  std::array<uint64_t, attribute::kDoubtCount> doubts_{};
  uint64_t jit_chains_ = 0;
  uint64_t broken_jit_chains_ = 0;
  uint64_t deferred_chains_ = 0;
  size_t greatest_depth_ = 0;
  uint64_t deepest_chains_ = 0;
  uint64_t broken_deepest_chains_ = 0;
};

}  // namespace jitagent::profile
