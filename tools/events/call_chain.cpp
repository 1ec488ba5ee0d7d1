#include "tools/events/call_chain.h"

#include <utility>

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
  const PackedNumbers words = sample.callchain;
  chain.entries.resize(words.size() + 1);
  ChainEntry* const leaf = chain.entries.data();
  *leaf = {.address = sample.ip, .mode = sample.mode, .interrupted = true};
  ChainEntry* next = leaf + 1;
  ChainEntry caller = {.mode = sample.mode};  // all but the address of the next entries
  bool interrupted = true;  // the first address of each context is no return address
  bool deferred = false;
  size_t depth = 0;
  for (size_t i = 0; i < words.size() && !deferred; ++i) {
    const uint64_t word = words[i];
    // The user's context is the last. A word there that looks like a marker is from a broken stack.
    if (word >= kContextMax && !caller.follows_frame_pointer) {
      deferred = word == kContextUserDeferred;
      caller = {.mode = mode_of_context(word), .follows_frame_pointer = word == kContextUser};
      interrupted = true;
    } else if (word == 0) {
      // A frame pointer that loops may repeat a zero up to the limit. That is no depth.
      depth += i == 0 || words[i - 1] != 0;
      interrupted = false;
    } else if (!interrupted) {
      *next = caller;
      next++->address = word - 1;
      ++depth;
    } else {
      // The chain starts with the sampled address again, or with a less precise one.
      const bool is_leaf = depth++ == 0 && caller.mode == sample.mode;
      ChainEntry& entry = is_leaf ? *leaf : *next++;
      entry = caller;
      entry.address = is_leaf ? sample.ip : word;
      entry.interrupted = std::exchange(interrupted, false);
    }
  }
  chain.entries.resize(next - leaf);
  chain.recorded_depth = depth;
  chain.has_user_part = caller.follows_frame_pointer;
  chain.user_part_deferred = deferred;
}

}  // namespace jitagent::events
