#include "tools/export/stack_tree.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <utility>

namespace jitagent::exporter {

LabelTree::LabelTree(size_t max_nodes) : slots_(std::bit_ceil(max_nodes + max_nodes / 2 + 1)) {}

uint32_t LabelTree::child(uint32_t parent, uint32_t label) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const size_t mask = slots_.size() - 1;
  size_t slot = ((parent * kGoldenRatio + label) * kGoldenRatio >> 32) & mask;
  for (; slots_[slot] != 0; slot = (slot + 1) & mask) {
    const Node& node = nodes_[slots_[slot] - 1];
    if (node.parent == parent && node.label == label) return slots_[slot] - 1;
  }
  assert(nodes_.size() < mask);
  nodes_.push_back({parent, label});
  slots_[slot] = nodes_.size();
  return slots_[slot] - 1;
}

MergedStacks merge_stacks(const profile::Profile& profile,
                          const profile::Table<profile::FrameId, uint32_t>& label_of) {
  LabelTree tree(profile.stacks.size());
  MergedStacks merged;
  merged.node_of.reserve(profile.stacks.size());
  for (const profile::Stack& stack : profile.stacks) {
    const bool is_root = stack.caller == profile::StackId::kNone;
    const uint32_t parent = is_root ? LabelTree::kNoParent : merged.node_of[stack.caller];
    merged.node_of.add(tree.child(parent, label_of[stack.frame]));
  }
  merged.nodes = tree.nodes();
  return merged;
}

std::vector<Tally> tally_samples(const profile::Profile& profile, const MergedStacks& stacks) {
  std::vector<Tally> each;
  each.reserve(profile.samples.size());
  for (const profile::Sample& sample : profile.samples) {
    each.push_back({sample.thread, stacks.node_of[sample.stack], 1, sample.period});
  }
  const auto key = [](const Tally& tally) { return std::pair(tally.thread, tally.node); };
  std::sort(each.begin(), each.end(), [&](auto& a, auto& b) { return key(a) < key(b); });
  std::vector<Tally> sums;
  for (const Tally& tally : each) {
    if (sums.empty() || key(sums.back()) != key(tally)) {
      sums.push_back(tally);
    } else {
      sums.back().samples += tally.samples;
      sums.back().period += tally.period;
    }
  }
  return sums;
}

}  // namespace jitagent::exporter
