// Who calls whom, and at what cost.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/report/methods.h"
#include "tools/report/report.h"

namespace jitagent::report {

struct TreeOptions {
  std::optional<std::string> method;  // the root; without one, the tree starts at the stacks' roots
  bool callers = false;               // branches lead to the method's callers, not its callees
  double threshold = 1;               // percent of the method's total, or else of all samples
  size_t depth = 0;                   // levels below a root; 0: all
};

struct TreeNode {
  uint32_t method = 0;
  size_t depth = 0;
  Cost total;
  Cost self;  // samples whose stack ends here: in a tree of callers, those that have no caller
  bool is_last = false;    // of its siblings
  bool is_single = false;  // it has none
};

// A method that calls itself directly is one node. The profile has samples of one event.
struct CallTree {
  CallTree(const profile::Profile& profile, const TreeOptions& options);

  Methods methods;
  std::vector<TreeNode> nodes;  // each before its branches, the costliest first
  bool is_pruned = false;
};

void write_tree_text(const profile::Profile& profile, const TreeOptions& options,
                     const Terminal& terminal, Sink& out);
void write_tree_json(const profile::Profile& profile, const TreeOptions& options, Sink& out);

}  // namespace jitagent::report
