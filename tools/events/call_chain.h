// The callers that the kernel found for a sample by following frame pointers.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/events/records.h"

namespace jitagent::events {

// Entries from kContextMax up are no addresses: they give the mode of those that follow.
inline constexpr uint64_t kContextHypervisor = -uint64_t{32};
inline constexpr uint64_t kContextKernel = -uint64_t{128};
inline constexpr uint64_t kContextUser = -uint64_t{512};
inline constexpr uint64_t kContextUserDeferred = -uint64_t{640};
inline constexpr uint64_t kContextMax = -uint64_t{4095};

struct ChainEntry {
  uint64_t address = 0;  // in a caller, the return address - 1: the call's own last byte
  uint32_t label = 0;    // for a later stage: what else decides its name. 0: nothing
  CpuMode mode = CpuMode::kUser;
  bool interrupted = false;            // it is the innermost of its mode, and so no caller
  bool follows_frame_pointer = false;  // a user's frame whose caller was found that way
  bool unused = false;                 // leaves no padding, so that entries compare as two words

  bool operator==(const ChainEntry& other) const {
    return std::memcmp(this, &other, sizeof other) == 0;
  }
};
static_assert(std::has_unique_object_representations_v<ChainEntry>);

struct CallChain {
  std::vector<ChainEntry> entries;  // innermost first; never empty
  size_t recorded_depth = 0;        // as the kernel counts against its limit
  bool has_user_part = false;
  bool user_part_deferred = false;
};

// Only the sampled address.
void read_leaf(const Sample& sample, CallChain& chain);
// That address and its callers.
void read_call_chain(const Sample& sample, CallChain& chain);

}  // namespace jitagent::events
