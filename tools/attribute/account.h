// Counts what became of each sample and of its stack, and explains it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "tools/attribute/cures.h"
#include "tools/attribute/sample_filter.h"
#include "tools/attribute/stack_builder.h"
#include "tools/attribute/user_stacks.h"
#include "tools/events/source.h"

namespace jitagent::attribute {

// A count for each value of an enumeration.
template <typename Enum, size_t kSize>
struct Counts {
  uint64_t& operator[](Enum value) { return values[static_cast<size_t>(value)]; }
  uint64_t operator[](Enum value) const { return values[static_cast<size_t>(value)]; }

  std::array<uint64_t, kSize> values{};
};

// What calls for advice that depends on the runtime.
struct RuntimeAccount {
  const runtimes::Runtime* runtime = nullptr;
  uint64_t without_dump = 0;
  Counts<Unwound, kUnwoundCount> unwound{};

  // Of call chains that the kernel followed.
  uint64_t chains = 0;
  uint64_t lacking_callers = 0;
  uint64_t lacking_frame_pointers = 0;
  uint64_t through_generated = 0;
  uint64_t ending_in_generated = 0;
  size_t greatest_depth = 0;
  uint64_t deepest = 0;
  uint64_t deepest_ending_in_generated = 0;
};

struct Account {
  void count(const runtimes::Runtime& runtime, const events::Sample& sample,
             const events::CallChain& chain, Unwound unwound, const StackFacts& facts);

  Counts<Skip, kSkipCount> skipped;
  Counts<Problem, kProblemCount> problems;  // by the innermost frame
  Counts<Problem, kProblemCount> stacks_with_problems;
  Counts<Doubt, kDoubtCount> doubts;
  std::map<SiteId, uint64_t> problems_by_site;
  // The samples that were taken in each image that has a problem; 0 if only callers are there.
  std::map<std::pair<Problem, profile::ImageId>, uint64_t> problems_by_image;
  std::vector<RuntimeAccount> runtimes;
  uint64_t deferred_chains = 0;
  uint64_t stack_copy_size = 0;
};

// All that is known once the last sample has been counted.
struct Evidence {
  const Account& account;
  const profile::Profile& profile;
  const events::Description& recording;
  const events::PassSummary& summary;
  const Locator& locator;
  const LoadOptions& options;
  Cures cures;
  uint64_t first_ns;  // the time from which --to counts
};

profile::Diagnosis diagnose(const Evidence& evidence);

// The parts of diagnose() that warn.
void warn_of_names(const Evidence& evidence, profile::Diagnosis& diagnosis);
void warn_of_stacks(const Evidence& evidence, profile::Diagnosis& diagnosis);

struct Wording {
  const char* code;
  const char* text;
};
const Wording& wording_of(Problem problem);

}  // namespace jitagent::attribute
