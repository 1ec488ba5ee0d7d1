#include "tools/profile/call_chain.h"

namespace jitagent::profile {
namespace {

using perf_data::CpuMode;

CpuMode mode_of_context(uint64_t context) {
  switch (context) {
    case perf_data::kContextKernel:
      return CpuMode::kKernel;
    case perf_data::kContextUser:
      return CpuMode::kUser;
    case perf_data::kContextHypervisor:
      return CpuMode::kHypervisor;
    default:
      return CpuMode::kGuestKernel;
  }
}

}  // namespace

void read_leaf(const perf_data::Sample& sample, CallChain& chain) {
  chain.frames.assign(1, {sample.ip, sample.mode});
  chain.recorded_depth = 0;
  chain.user_part_deferred = false;
}

void read_call_chain(const perf_data::Sample& sample, CallChain& chain) {
  read_leaf(sample, chain);
  CpuMode mode = sample.mode;
  bool interrupted = true;  // the first address of each context is no return address
  bool in_user_part = false;
  for (size_t i = 0; i < sample.callchain.size(); ++i) {
    const uint64_t word = sample.callchain[i];
    // The user's context is the last. A word there that looks like a marker is from a broken stack.
    if (word >= perf_data::kContextMax && !in_user_part) {
      in_user_part = word == perf_data::kContextUser;
      chain.user_part_deferred = word == perf_data::kContextUserDeferred;
      if (chain.user_part_deferred) return;
      mode = mode_of_context(word);
      interrupted = true;
      continue;
    }
    // A frame pointer that loops may repeat a zero up to the limit. That is no depth.
    if (word == 0 && i > 0 && sample.callchain[i - 1] == 0) continue;
    // The chain starts with the sampled address again, or with a less precise one.
    const bool is_leaf = chain.recorded_depth++ == 0 && mode == sample.mode;
    if (!is_leaf && word != 0) {
      MachineFrame& frame = chain.frames.emplace_back();
      frame.address = interrupted ? word : word - 1;
      frame.mode = mode;
    }
    interrupted = false;
  }
}

}  // namespace jitagent::profile
