// A node of the call tree stands for a set of nodes in the profile's tree of stacks. Only the nodes
// that pass the threshold are expanded, so the whole tree is never built.
#include "tools/report/call_tree.h"

#include <algorithm>
#include <map>
#include <utility>

namespace jitagent::report {
namespace {

using profile::StackId;

// The samples that reach a tree node by way of one stack node.
struct Strand {
  StackId stack = StackId::kNone;
  uint64_t samples = 0;
  uint64_t period = 0;
};

struct Branch {
  TreeNode node;
  std::vector<Strand> strands;
};

class TreeBuilder {
 public:
  TreeBuilder(const profile::Profile& profile, const TreeOptions& options, CallTree& tree)
      : profile_(profile), options_(options), tree_(tree), below_(profile.stacks.size()) {
    for (const profile::Sample& sample : profile.samples) {
      ++below_[sample.stack].samples;
      below_[sample.stack].period += sample.period;
    }
    if (!options.callers) sum_subtrees();
  }

  void build() {
    const profile::Event& event = only_event(profile_);
    std::vector<Strand> roots;
    least_percent_ = options_.threshold;
    if (options_.method) {
      const uint32_t method = tree_.methods.find(*options_.method);
      roots = options_.callers ? innermost_frames_of(method) : outermost_frames_of(method);
      least_percent_ *= percent_of(tree_.methods.all()[method].total, event) / 100;
    } else {
      for (const StackId id : profile_.stacks.ids()) {
        if (profile_.stacks[id].caller == StackId::kNone) roots.push_back(whole(id));
      }
    }
    schedule(roots, 0);
    while (!pending_.empty()) {
      Branch branch = std::move(pending_.back());
      pending_.pop_back();
      const std::vector<Strand> next = advance(branch);
      tree_.nodes.push_back(branch.node);
      schedule(next, branch.node.depth + 1);
    }
  }

 private:
  struct Subtree {
    uint64_t samples = 0;
    uint64_t period = 0;
    StackId first_callee = StackId::kNone;
    StackId next_sibling = StackId::kNone;
  };

  uint32_t method_at(StackId id) const { return tree_.methods.of(profile_.stacks[id].frame); }
  Strand whole(StackId id) const { return {id, below_[id].samples, below_[id].period}; }

  void sum_subtrees() {
    for (auto index = static_cast<uint32_t>(profile_.stacks.size()); index-- > 0;) {
      const StackId id{index};
      const StackId caller = profile_.stacks[id].caller;
      if (caller == StackId::kNone) continue;
      below_[caller].samples += below_[id].samples;
      below_[caller].period += below_[id].period;
      below_[id].next_sibling = std::exchange(below_[caller].first_callee, id);
    }
  }

  // With recursion, each sample still enters the tree once.
  std::vector<Strand> outermost_frames_of(uint32_t method) const {
    std::vector<Strand> strands;
    std::vector<bool> is_inside(profile_.stacks.size());
    for (const StackId id : profile_.stacks.ids()) {
      const StackId caller = profile_.stacks[id].caller;
      const bool was_inside = caller != StackId::kNone && is_inside[index_of(caller)];
      is_inside[index_of(id)] = was_inside || method_at(id) == method;
      if (!was_inside && method_at(id) == method) strands.push_back(whole(id));
    }
    return strands;
  }

  std::vector<Strand> innermost_frames_of(uint32_t method) {
    std::vector<Strand> strands;
    for (auto index = static_cast<uint32_t>(profile_.stacks.size()); index-- > 0;) {
      const StackId id{index};
      const StackId caller = profile_.stacks[id].caller;
      if (method_at(id) == method) {
        strands.push_back(whole(id));
      } else if (caller != StackId::kNone) {
        below_[caller].samples += below_[id].samples;
        below_[caller].period += below_[id].period;
      }
    }
    return strands;
  }

  // Moves each strand on to the next other method, and counts what ends here as the node's own.
  std::vector<Strand> advance(Branch& branch) const {
    std::vector<Strand> next;
    while (!branch.strands.empty()) {
      Strand rest = branch.strands.back();
      branch.strands.pop_back();
      const auto pass_on = [&](const Strand strand) {
        (method_at(strand.stack) == branch.node.method ? branch.strands : next).push_back(strand);
        rest.samples -= strand.samples;
        rest.period -= strand.period;
      };
      if (!options_.callers) {
        for (StackId callee = below_[rest.stack].first_callee; callee != StackId::kNone;
             callee = below_[callee].next_sibling) {
          pass_on(whole(callee));
        }
      } else if (const StackId caller = profile_.stacks[rest.stack].caller;
                 caller != StackId::kNone) {
        pass_on({caller, rest.samples, rest.period});
      }
      add(branch.node.self, rest);
    }
    return next;
  }

  void add(Cost& cost, const Strand& strand) const {
    const profile::Frame& frame = profile_.frames[profile_.stacks[strand.stack].frame];
    cost.add(strand.samples, strand.period, execution_of(profile_, frame));
  }

  void schedule(const std::vector<Strand>& strands, size_t depth) {
    std::map<uint32_t, Branch> by_method;
    for (const Strand& strand : strands) {
      if (strand.samples == 0) continue;
      Branch& branch = by_method[method_at(strand.stack)];
      add(branch.node.total, strand);
      branch.strands.push_back(strand);
    }
    const size_t first = pending_.size();
    for (auto& [method, branch] : by_method) {
      const bool is_too_deep = options_.depth != 0 && depth > options_.depth;
      const bool is_root = depth == 0 && options_.method;
      const double percent = percent_of(branch.node.total, only_event(profile_));
      if (is_too_deep || (!is_root && percent < least_percent_)) {
        tree_.is_pruned = true;
        continue;
      }
      branch.node.method = method;
      branch.node.depth = depth;
      pending_.push_back(std::move(branch));
    }
    if (pending_.size() == first) return;
    // The last in the list is taken first.
    const auto& methods = tree_.methods.all();
    std::sort(pending_.begin() + static_cast<ptrdiff_t>(first), pending_.end(),
              [&](const Branch& a, const Branch& b) {
                return std::tie(a.node.total.period, methods[b.node.method].name) <
                       std::tie(b.node.total.period, methods[a.node.method].name);
              });
    pending_[first].node.is_last = true;
    pending_[first].node.is_single = pending_.size() == first + 1;
  }

  const profile::Profile& profile_;
  const TreeOptions& options_;
  CallTree& tree_;
  profile::Table<StackId, Subtree> below_;
  double least_percent_ = 0;
  std::vector<Branch> pending_;
};

}  // namespace

CallTree::CallTree(const profile::Profile& profile, const TreeOptions& options) : methods(profile) {
  TreeBuilder(profile, options, *this).build();
}

}  // namespace jitagent::report
