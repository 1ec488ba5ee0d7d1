// Completes the call chains of a `--call-graph dwarf` recording, and accounts for how they end.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tools/attribute/locator.h"
#include "tools/profile/call_chain.h"
#include "tools/profile/diagnosis.h"
#include "tools/unwind/unwinder.h"

namespace jitagent::profile {

class UserStacks : private unwind::AddressSpace {
 public:
  UserStacks(attribute::Locator& locator, const perf_data::Metadata& metadata);

  // Does nothing for a sample without a stack copy.
  void complete(const perf_data::Sample& sample, const attribute::Process& process,
                CallChain& chain);

  void add_to(Diagnosis& diagnosis) const;

 private:
  struct Known {
    const attribute::Process* process = nullptr;
    attribute::Validity validity;
    std::optional<unwind::Code> code;
  };

  std::optional<unwind::Code> find(uint64_t runtime_addr) override;
  uint64_t count_of(unwind::Ending ending) const { return endings_[static_cast<size_t>(ending)]; }

  attribute::Locator& locator_;
  std::optional<unwind::Unwinder> unwinder_;
  std::unordered_map<uint64_t, Known> known_;  // by address, for the process that asked last
  std::vector<uint64_t> addresses_;

  // Of the sample at hand.
  const attribute::Process* process_ = nullptr;
  uint64_t time_ns_ = 0;

  std::array<uint64_t, unwind::kEndingCount> endings_{};
  uint64_t unsupported_ = 0;
  uint64_t unreadable_ = 0;
  uint64_t copy_size_ = 0;
};

}  // namespace jitagent::profile
