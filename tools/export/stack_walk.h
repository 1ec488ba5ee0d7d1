// Stacks at the coarser grain of a format: frames that it cannot tell apart become one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "tools/profile/profile.h"

namespace jitagent::exporter {

// Numbers equal keys alike, in order of their value. The numbers then do not depend on the order of
// a profile's tables, nor on how much detail it was loaded with.
template <typename Key>
struct Ranking {
  explicit Ranking(const std::vector<Key>& keys) : ranks(keys.size()) {
    std::vector<std::pair<Key, uint32_t>> sorted;
    sorted.reserve(keys.size());
    for (const Key& key : keys) sorted.emplace_back(key, sorted.size());
    std::sort(sorted.begin(), sorted.end(), [](auto& a, auto& b) { return a.first < b.first; });
    for (auto& [key, index] : sorted) {
      if (distinct.empty() || distinct.back() != key) distinct.push_back(std::move(key));
      ranks[index] = distinct.size() - 1;
    }
  }

  std::vector<Key> distinct;    // by rank
  std::vector<uint32_t> ranks;  // of each of the keys
};

// Walks the tree in which stacks with equal labels are one node: a caller first, then its callees
// in order of their labels. The merged tree is never stored, since it can be as large as the
// profile.
class StackWalk {
 public:
  // `labels` has an entry for each frame. Both arguments must outlive the walk.
  StackWalk(const profile::Profile& profile, std::span<const uint32_t> labels);

  // Moves to the next node. Returns false after the last one.
  bool next();

  uint32_t depth() const { return depth_; }  // 0 for a root
  uint32_t label() const { return label_; }
  // The samples that end at this node, as indexes into the profile's.
  const std::vector<uint32_t>& samples() const { return samples_; }

 private:
  // A callee of a stack, or a sample on it. Each stack has a list of these.
  struct Link {
    uint32_t target;
    uint32_t label;  // the callee's, or kSample
    uint32_t next;   // 0 ends the list
  };
  struct Visit {
    uint32_t depth;
    uint32_t label;
    uint32_t stack;
  };

  static constexpr uint32_t kSample = UINT32_MAX;

  uint32_t label_of(uint32_t stack) const { return labels_[index_of(stacks_[stack].frame)]; }
  bool calls_next(uint32_t stack) const {
    return stack + 1 < stacks_.size() && index_of(stacks_[stack + 1].caller) == stack;
  }
  void add_link(uint32_t stack, uint32_t target, uint32_t label);
  void follow_links(uint32_t stack);
  void order_visits_from(size_t first);

  std::span<const profile::Stack> stacks_;
  std::span<const uint32_t> labels_;
  std::vector<uint32_t> first_links_;  // by stack
  std::vector<Link> links_;
  std::vector<Visit> pending_;  // the next one last
  std::vector<uint32_t> merged_;
  std::vector<uint32_t> samples_;
  bool goes_straight_on_ = false;  // the node is one stack, whose only callee follows it
  uint32_t depth_ = 0;
  uint32_t label_ = 0;
};

}  // namespace jitagent::exporter
