#include "tools/events/call_chain.h"

namespace jitagent::events {
namespace {

CpuMode mode_of_context(uint64_t context) {
  switch (context) {
    case kContextKernel:
      return CpuMode::kKernel;
    case kContextUser:
      return CpuMode::kUser;
    case kContextHypervisor:
      return CpuMode::kHypervisor;
    default:
      return CpuMode::kGuestKernel;
  }
}

}  // namespace

void read_leaf(const Sample& sample, CallChain& chain) {
  chain.entries.assign(1, {.address = sample.ip, .mode = sample.mode, .interrupted = true});
  chain.recorded_depth = 0;
  chain.has_user_part = chain.user_part_deferred = false;
}

void read_call_chain(const Sample& sample, CallChain& chain) {
  read_leaf(sample, chain);
  CpuMode mode = sample.mode;
  bool interrupted = true;  // the first address of each context is no return address
  for (size_t i = 0; i < sample.callchain.size(); ++i) {
    const uint64_t word = sample.callchain[i];
    // The user's context is the last. A word there that looks like a marker is from a broken stack.
    if (word >= kContextMax && !chain.has_user_part) {
      chain.has_user_part = word == kContextUser;
      chain.user_part_deferred = word == kContextUserDeferred;
      if (chain.user_part_deferred) return;
      mode = mode_of_context(word);
      interrupted = true;
      continue;
    }
    // A frame pointer that loops may repeat a zero up to the limit. That is no depth.
    if (word == 0 && i > 0 && sample.callchain[i - 1] == 0) continue;
    // The chain starts with the sampled address again, or with a less precise one.
    const bool is_leaf = chain.recorded_depth++ == 0 && mode == sample.mode;
    if (is_leaf) {
      chain.entries[0].follows_frame_pointer = chain.has_user_part;
    } else if (word != 0) {
      ChainEntry& entry = chain.entries.emplace_back();
      entry.address = interrupted ? word : word - 1;
      entry.mode = mode;
      entry.interrupted = interrupted;
      entry.follows_frame_pointer = chain.has_user_part;
    }
    interrupted = false;
  }
}

}  // namespace jitagent::events
