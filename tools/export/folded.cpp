// Collapsed stacks: "root;caller;leaf COUNT", each stack once, in order of their names.
#include <algorithm>
#include <numeric>

#include "tools/base/text.h"
#include "tools/export/formats.h"
#include "tools/export/stack_tree.h"
#include "tools/export/string_table.h"

namespace jitagent::exporter {
namespace {

using profile::Category;

// The format has no way to escape its separator.
std::string field(std::string_view name) {
  std::string text = printable(name);
  std::replace(text.begin(), text.end(), ';', ':');
  return text;
}

// What flamegraph.pl's "java" palette colours by.
std::string_view annotation(Category category) {
  if (category == Category::kInlined) return "_[i]";
  if (category == Category::kKernel) return "_[k]";
  return category == Category::kCompiled ? "_[j]" : "";
}

class FoldedWriter {
 public:
  FoldedWriter(const profile::Profile& profile, const Options& options)
      : profile_(profile), cost_(options.periods ? &Tally::period : &Tally::samples) {
    profile::Table<profile::FunctionId, std::string> fields;
    for (const auto id : profile.functions.ids()) fields.add(field(function_name(profile, id)));
    profile::Table<profile::FrameId, uint32_t> labels;
    for (const profile::Frame& frame : profile.frames) {
      std::string name = fields[frame.function];
      if (options.annotate) name += annotation(frame.category);
      labels.add(names_.index_of(name));
    }
    for (const profile::Thread& thread : profile.threads) {
      const std::string& process = profile.processes[thread.process].name;
      const std::string prefix = fmt::format("{};{};", field(process), field(thread.name));
      prefixes_.add(options.thread_frames ? names_.index_of(prefix) : 0);
    }
    stacks_ = merge_stacks(profile, labels);
  }

  void write(Sink& out) const {
    const std::vector<uint32_t> position = positions();
    std::vector<Tally> tallies = tally_samples(profile_, stacks_);
    const auto before = [&](const Tally& a, const Tally& b) {
      const uint32_t prefix_a = prefixes_[a.thread];
      const uint32_t prefix_b = prefixes_[b.thread];
      return prefix_a != prefix_b ? name(prefix_a) < name(prefix_b)
                                  : position[a.node] < position[b.node];
    };
    std::sort(tallies.begin(), tallies.end(), before);

    std::vector<uint32_t> path;
    for (auto next = tallies.begin(); next != tallies.end();) {
      const Tally& first = *next;
      uint64_t cost = 0;
      for (; next != tallies.end() && !before(first, *next); ++next) cost += (*next).*cost_;
      for (uint32_t node = first.node; node != LabelTree::kNoParent;
           node = stacks_.nodes[node].parent) {
        path.push_back(stacks_.nodes[node].label);
      }
      out.write(name(prefixes_[first.thread]));
      for (; !path.empty(); path.pop_back()) {
        out.write(name(path.back()));
        out.put(path.size() > 1 ? ';' : ' ');
      }
      out.print("{}\n", cost);
    }
  }

 private:
  const std::string& name(uint32_t label) const { return names_.strings()[label]; }

  // Each node's place in a walk that takes a caller first, then its callees by name.
  std::vector<uint32_t> positions() const {
    const std::vector<LabelTree::Node>& nodes = stacks_.nodes;
    std::vector<uint32_t> subtree_size(nodes.size(), 1);
    for (size_t node = nodes.size(); node-- > 0;) {
      const uint32_t parent = nodes[node].parent;
      if (parent != LabelTree::kNoParent) subtree_size[parent] += subtree_size[node];
    }
    // Roots first; every other node then comes after its parent.
    const auto group = [&](uint32_t node) -> uint32_t { return nodes[node].parent + 1; };
    std::vector<uint32_t> order(nodes.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
      return group(a) != group(b) ? group(a) < group(b)
                                  : name(nodes[a].label) < name(nodes[b].label);
    });
    std::vector<uint32_t> position(nodes.size());
    uint32_t current_group = 0;
    uint32_t next = 0;
    for (const uint32_t node : order) {
      if (group(node) != current_group) next = position[nodes[node].parent] + 1;
      current_group = group(node);
      position[node] = next;
      next += subtree_size[node];
    }
    return position;
  }

  const profile::Profile& profile_;
  uint64_t Tally::*cost_;
  StringTable names_;
  profile::Table<profile::ThreadId, uint32_t> prefixes_;
  MergedStacks stacks_;
};

}  // namespace

void write_folded(const profile::Profile& profile, const Options& options, Sink& out) {
  FoldedWriter(profile, options).write(out);
}

}  // namespace jitagent::exporter
