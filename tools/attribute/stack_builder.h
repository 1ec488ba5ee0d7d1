// Turns call chains into the profile's stacks. Most of a load's time goes here, so it starts from
// what a chain shares with its thread's last one, and leaves the tree of stacks to a second thread.
#pragma once

#include <cstdint>
#include <future>
#include <span>
#include <vector>

#include "tools/attribute/sites.h"

namespace jitagent::attribute {

// What a stack holds, read from its root.
enum class Rooting : uint8_t { kNothingKnown, kNative, kGeneratedBelowNative, kGeneratedAlone };

// What the account needs to know of a stack.
struct StackFacts {
  uint16_t problems = 0;  // a bit for each Problem of any frame
  Rooting rooting = Rooting::kNothingKnown;
  bool lacks_caller = false;
  bool lacks_frame_pointers = false;  // it does so because generated code keeps none
  bool looped = false;  // the chain ended in repeats of one stray word, of which one is kept
  // Of the innermost frame.
  Problem problem = Problem::kNone;
  Doubt doubt = Doubt::kNone;
  profile::FrameId frame = profile::FrameId::kNone;
};

class StackBuilder {
 public:
  StackBuilder(Sites& sites, FrameNamer& namer, profile::Interner& interner)
      : sites_(sites), namer_(namer), interner_(interner) {}

  // A ChainEntry's label is 1 more than the FrameId that takes the place of its address's frames.
  StackFacts add(const process::Thread& thread, profile::ThreadRole role, uint64_t time_ns,
                 std::span<const events::ChainEntry> innermost_first);

  // The stack of each add(), in order. The profile's table of stacks is complete only after this.
  std::vector<profile::StackId> finish();

 private:
  // The stack from the root up to and including one machine frame.
  struct Level {
    events::ChainEntry entry;
    process::Validity validity;
    StackFacts facts;
    uint32_t depth = 0;  // in the profile's frames
    bool is_code = false;
  };

  // Each stack is its thread's last one, cut to `kept` frames, plus `added` of `frames`.
  struct Batch {
    struct Change {
      uint32_t thread;
      uint32_t kept;
      uint32_t added;
    };
    std::vector<Change> changes;
    std::vector<profile::FrameId> frames;
  };

  void append_frames(const Level& caller, Site& site, profile::ThreadRole role, Level& level);
  void hand_over();
  void grow_tree(const Batch& batch);

  Sites& sites_;
  FrameNamer& namer_;
  profile::Interner& interner_;
  std::vector<std::vector<Level>> last_levels_;  // by thread
  std::vector<Site*> new_sites_;
  profile::FrameId missing_caller_ = profile::FrameId::kNone;
  Batch filling_;

  // The second thread's, while `growing_` is pending.
  alignas(64) Batch handed_over_;
  std::vector<std::vector<profile::StackId>> last_stacks_;  // by thread
  std::vector<profile::StackId> stacks_;
  std::future<void> growing_;  // last, so that it is waited for before the rest goes
};

}  // namespace jitagent::attribute
