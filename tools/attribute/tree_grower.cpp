#include "tools/attribute/tree_grower.h"

namespace jitagent::attribute {

using profile::FrameId;
using profile::StackId;

constexpr size_t kPrefetchDistance = 12;

void TreeGrower::grow(const StackBatch& batch) {
  for (const NewSite& site : batch.new_sites) name(site);
  list_nodes(batch);
  nodes_.resize(nodes_.size() + 2 * kPrefetchDistance);
  size_t index = 0;
  for (size_t change = 0; change < batch.changes.size(); ++change) {
    const auto [thread, kept, added, role] = batch.changes[change];
    std::vector<StackId>& path = paths_[thread].stacks;
    if (path.size() < kept + added) path.resize(kept + added);
    StackId stack = kept == 0 ? StackId::kNone : path[kept - 1];
    for (; index < ends_[change]; ++index) {
      __builtin_prefetch(&branches_.first_slot(nodes_[index + 2 * kPrefetchDistance].path_hash));
      const uint32_t soon = nodes_[index + kPrefetchDistance].path_hash;
      const Branch& branch = branches_.first_slot(soon);
      __builtin_prefetch(
          std::to_address(tree_.begin()) +
          (branch.path_hash == soon && !branch.is_empty() ? profile::index_of(branch.id) : 0));
      path[nodes_[index].level] = stack = find_or_add(stack, nodes_[index]);
    }
    stacks_.push_back(stack);
  }
}

void TreeGrower::name(const NewSite& site) {
  NamedSite named{{}, static_cast<uint32_t>(inlined_frames_.size())};
  named.frame_by_role.fill(FrameId::kNone);
  named.frame_by_role[0] = namer_.name(site, inlined_frames_);
  named.inlined_count = inlined_frames_.size() - named.first_inlined;
  const SiteId id = sites_.add(named);
  if (site.location.problem != Problem::kNone) {
    problems_.push_back({id, {site.location.problem, namer_.image_of(named.frame_by_role[0])}});
  }
}

void TreeGrower::list_nodes(const StackBatch& batch) {
  nodes_.clear();
  ends_.clear();
  size_t step = 0;
  for (const auto& [thread, kept, added, role] : batch.changes) {
    if (thread >= paths_.size()) paths_.resize(thread + 1);
    std::vector<uint32_t>& hashes = paths_[thread].hashes;
    if (hashes.size() < kept + added) hashes.resize(kept + added);
    uint32_t hash = kept == 0 ? 1 : hashes[kept - 1];
    for (uint32_t level = kept; level < kept + added; ++level, ++step) {
      const auto add = [&](FrameId frame) {
        hash = profile::mix(0, uint64_t{hash} << 32 | profile::index_of(frame));
        nodes_.push_back({frame, hash, level});
      };
      const size_t ahead = std::min(step + kPrefetchDistance, batch.steps.size() - 1);
      __builtin_prefetch(&sites_[batch.steps[ahead].site]);
      if (batch.steps[step].lacks_caller) {
        if (missing_caller_ == FrameId::kNone) {
          missing_caller_ = namer_.placeholder(profile::kMissingCaller);
        }
        add(missing_caller_);
      }
      NamedSite& site = sites_[batch.steps[step].site];
      FrameId& frame = site.frame_by_role[static_cast<size_t>(role)];
      if (frame == FrameId::kNone) frame = namer_.on_thread(site.frame_by_role[0], role);
      add(frame);
      for (uint32_t i = 0; i < site.inlined_count; ++i)
        add(inlined_frames_[site.first_inlined + i]);
      hashes[level] = hash;
    }
    ends_.push_back(nodes_.size());
  }
}

// A new stack adds a run of nodes, each right after its caller. Those are found by looking there,
// so only the first of each run needs a place in the table.
StackId TreeGrower::find_or_add(StackId caller, const PathNode& node) {
  const profile::Stack stack{caller, node.frame};
  const uint32_t next = profile::index_of(caller) + 1;  // 0 for a root
  if (next == tree_.size()) return tree_.add(stack);
  if (tree_[StackId{next}] == stack) return StackId{next};
  Branch& branch = branches_.find(node.path_hash, [&](const Branch& other) {
    return other.path_hash == node.path_hash && tree_[other.id] == stack;
  });
  if (branch.is_empty()) {
    profile::check_room(tree_.size());
    branch = {node.path_hash, tree_.add(stack)};
  }
  return branch.id;
}

}  // namespace jitagent::attribute
