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

// Throws when a table has outgrown its ids.
void check_room(size_t row_count);

// The profile's tables must start empty.
class Interner {
 public:
  explicit Interner(Profile& profile);

  ImageId image(const Image& image);
  FileId file(std::string_view path);  // kNone for an empty path
  FunctionId function(std::string name, ImageId image);
  TierId tier(const Tier& tier);
  SymbolId symbol(const Symbol& symbol);
  FrameId frame(const Frame& frame);

  StackId stack(StackId caller, FrameId frame);

  Profile& profile() { return profile_; }

 private:
  Profile& profile_;
  FastMap<std::pair<std::string, ImageKind>, ImageId> images_;
  tsl::robin_map<std::string, FileId> files_;
  FastMap<std::pair<std::string, ImageId>, FunctionId> functions_;
  FastMap<std::pair<FunctionId, uint64_t>, SymbolId> symbols_;
  FastMap<Frame, FrameId> frames_;
  FastMap<Stack, StackId> stacks_;
};

}  // namespace jitagent::profile
