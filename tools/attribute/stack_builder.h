// Turns call chains into stacks of sites. It starts from what a chain shares with its thread's last
// one, and leaves the naming to a second thread.
#pragma once

#include <cstdint>
#include <future>
#include <span>
#include <vector>

#include "tools/attribute/tree_grower.h"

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
  SiteId site = SiteId::kNone;
};

class StackBuilder {
 public:
  // Without `concurrent`, all happens on the calling thread.
  StackBuilder(Sites& sites, TreeGrower& tree, bool concurrent)
      : sites_(sites), tree_(tree), concurrent_(concurrent) {}

  // A ChainEntry's label is 1 more than the SiteId that takes the place of its address's.
  StackFacts add(const process::Thread& thread, profile::ThreadRole role, uint64_t time_ns,
                 std::span<const events::ChainEntry> innermost_first);

  // Until this returns, the tree, its namer and the tables that they fill are the second thread's.
  void finish();

 private:
  // The stack from the root up to and including one machine frame.
  struct Level {
    events::ChainEntry entry;
    process::Validity validity;
    StackFacts facts;
    bool is_code = false;
  };

  void add_level(const Level& caller, Site& site, Level& level);
  void hand_over();

  Sites& sites_;
  TreeGrower& tree_;
  const bool concurrent_;
  std::vector<std::vector<Level>> last_levels_;  // by thread
  StackBatch filling_;
  alignas(64) StackBatch handed_over_;
  std::future<void> growing_;  // last, so that it is waited for before the rest goes
};

}  // namespace jitagent::attribute
