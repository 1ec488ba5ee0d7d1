// Adds rows to a profile's tables, each only once.
#pragma once

#include <tsl/robin_map.h>

#include <string>
#include <string_view>

#include "tools/profile/profile.h"

namespace jitagent::profile {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

// robin_map uses a hash's low bits, in which addresses and ids hardly differ.
struct MixedHash {
  size_t operator()(uint64_t number) const { return mix(0, number); }
  size_t operator()(const Stack& stack) const {
    return mix(0, uint64_t{index_of(stack.caller)} << 32 | index_of(stack.frame));
  }
  size_t operator()(const Frame& frame) const {
    const uint64_t place = uint64_t{frame.line} << 32 | frame.inline_depth << 16 |
                           static_cast<uint32_t>(frame.category) << 8 | index_of(frame.tier);
    return mix(mix(mix(0, index_of(frame.function)), frame.address), place);
  }
  template <typename First, typename Second>
  size_t operator()(const std::pair<First, Second>& pair) const {
    return mix(mix(0, std::hash<First>()(pair.first)), std::hash<Second>()(pair.second));
  }
};

template <typename Key, typename Value>
using FastMap = tsl::robin_map<Key, Value, MixedHash>;

// The profile's tables must start empty. stack() may run on one thread and all else on another.
class Interner {
 public:
  explicit Interner(Profile& profile);

  ImageId image(const Image& image);
  FileId file(std::string_view path);  // kNone for an empty path
  FunctionId function(std::string name, ImageId image);
  TierId tier(const Tier& tier);
  SymbolId symbol(const Symbol& symbol);
  FrameId frame(const Frame& frame);

  // A new stack adds a run of nodes, each right after its caller. Those are found by looking there,
  // so only the first of each run needs hashing. That keeps the hash table within the CPU's caches.
  StackId stack(StackId caller, FrameId frame) {
    const Stack stack{caller, frame};
    const uint32_t next = index_of(caller) + 1;  // 0 for a root
    if (next == profile_.stacks.size()) return profile_.stacks.add(stack);
    return profile_.stacks[StackId{next}] == stack ? StackId{next} : branch(stack);
  }

  Profile& profile() { return profile_; }

 private:
  StackId branch(const Stack& stack);

  Profile& profile_;
  FastMap<std::pair<std::string, ImageKind>, ImageId> images_;
  tsl::robin_map<std::string, FileId> files_;
  FastMap<std::pair<std::string, ImageId>, FunctionId> functions_;
  FastMap<std::pair<FunctionId, uint64_t>, SymbolId> symbols_;
  FastMap<Frame, FrameId> frames_;
  alignas(64) FastMap<Stack, StackId> branches_;  // a cache line of its own, for its own thread
};

}  // namespace jitagent::profile
