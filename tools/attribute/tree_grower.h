// Names sites, and adds stacks of them to the profile's tree.
#pragma once

#include <array>
#include <vector>

#include "tools/attribute/frame_namer.h"

namespace jitagent::attribute {

// The stacks of some samples. Each is its thread's last one, cut to `kept` machine frames, plus the
// next `added` steps.
struct StackBatch {
  struct Change {
    uint32_t thread;
    uint32_t kept;
    uint32_t added;
    profile::ThreadRole role;
  };
  struct Step {
    SiteId site;
    bool lacks_caller;
  };

  std::vector<NewSite> new_sites;
  std::vector<Change> changes;
  std::vector<Step> steps;
};

class alignas(64) TreeGrower {
 public:
  TreeGrower(FrameNamer& namer, profile::Profile& profile) : namer_(namer), tree_(profile.stacks) {}

  void grow(const StackBatch& batch);

  // One for each change so far.
  const std::vector<profile::StackId>& stacks() const { return stacks_; }
  // The sites without a name, and where they are.
  using SiteProblem = std::pair<SiteId, std::pair<Problem, profile::ImageId>>;
  const std::vector<SiteProblem>& problems() const { return problems_; }

 private:
  struct NamedSite {
    // Its machine frame as the threads of each role show it, and then its inlined frames.
    std::array<profile::FrameId, runtimes::kThreadRoleCount> frame_by_role;
    uint32_t first_inlined = 0;
    uint32_t inlined_count = 0;
  };

  // A node's hash is that of its whole path. Unlike its caller's id, that is known before any node
  // has been looked up, so the slots of those to come can be fetched meanwhile.
  struct PathNode {
    profile::FrameId frame;
    uint32_t path_hash;
    uint32_t level;  // its machine frame's, from the root
  };
  struct Branch {
    bool is_empty() const { return id == profile::StackId::kNone; }
    uint64_t hash() const { return path_hash; }

    uint32_t path_hash = 0;
    profile::StackId id = profile::StackId::kNone;
  };
  // A thread's last stack, by machine frame.
  struct Path {
    std::vector<uint32_t> hashes;
    std::vector<profile::StackId> stacks;
  };

  void name(const NewSite& site);
  void list_nodes(const StackBatch& batch);
  profile::StackId find_or_add(profile::StackId caller, const PathNode& node);

  FrameNamer& namer_;
  profile::Table<profile::StackId, profile::Stack>& tree_;
  ProbingTable<Branch> branches_;
  profile::Table<SiteId, NamedSite> sites_;
  std::vector<profile::FrameId> inlined_frames_;
  std::vector<SiteProblem> problems_;
  profile::FrameId missing_caller_ = profile::FrameId::kNone;
  std::vector<Path> paths_;      // by thread
  std::vector<PathNode> nodes_;  // of the batch at hand
  std::vector<size_t> ends_;     // in nodes_, by change
  std::vector<profile::StackId> stacks_;
};

}  // namespace jitagent::attribute
