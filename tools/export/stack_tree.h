// Stacks at the coarser grain of a format: frames that it cannot tell apart become one.
#pragma once

#include <cstdint>
#include <vector>

#include "tools/profile/profile.h"

namespace jitagent::exporter {

// A forest in which a node's children have distinct labels, and come after it.
class LabelTree {
 public:
  static constexpr uint32_t kNoParent = UINT32_MAX;

  struct Node {
    uint32_t parent;
    uint32_t label;
  };

  explicit LabelTree(size_t max_nodes);

  // Finds or adds a node.
  uint32_t child(uint32_t parent, uint32_t label);
  const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
  std::vector<uint32_t> slots_;  // open addressing; a node's index + 1, or 0
};

struct MergedStacks {
  std::vector<LabelTree::Node> nodes;
  profile::Table<profile::StackId, uint32_t> node_of;
};

MergedStacks merge_stacks(const profile::Profile& profile,
                          const profile::Table<profile::FrameId, uint32_t>& label_of);

// The samples of one thread on one node.
struct Tally {
  profile::ThreadId thread;
  uint32_t node;
  uint64_t samples;
  uint64_t period;
};

// Ordered by thread, then by node.
std::vector<Tally> tally_samples(const profile::Profile& profile, const MergedStacks& stacks);

}  // namespace jitagent::exporter
