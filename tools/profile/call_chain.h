// A sample's machine frames as plain addresses.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/perf_data/records.h"

namespace jitagent::profile {

struct MachineFrame {
  uint64_t address = 0;  // in a caller, the return address - 1: the call's own last byte
  perf_data::CpuMode mode = perf_data::CpuMode::kUser;

  bool operator==(const MachineFrame&) const = default;
};

struct CallChain {
  std::vector<MachineFrame> frames;  // innermost first; never empty
  size_t recorded_depth = 0;         // as the kernel counts against its limit
  bool user_part_deferred = false;
};

// Only the sampled address.
void read_leaf(const perf_data::Sample& sample, CallChain& chain);
// That address and the callers that the kernel found.
void read_call_chain(const perf_data::Sample& sample, CallChain& chain);

}  // namespace jitagent::profile
