// The call tree as text and as JSON.
#include <algorithm>

#include "tools/base/text.h"
#include "tools/report/call_tree.h"

namespace jitagent::report {
namespace {

constexpr size_t kIndentWidth = 3;
constexpr size_t kRoomForTheRest = 52;  // numbers and a name
constexpr size_t kPipedIndent = 60;

// Draws the lines in front of each name. Managed stacks are often too deep to indent every level;
// then a node with no sibling stays below its parent, behind an arrow.
class Guides {
 public:
  Guides(const CallTree& tree, const Terminal& terminal)
      : terminal_(terminal),
        room_(terminal.width == 0
                  ? kPipedIndent
                  : std::max(terminal.width, kRoomForTheRest + 9) - kRoomForTheRest) {
    for (const TreeNode& node : tree.nodes) is_compact_ |= node.depth * kIndentWidth > room_;
  }

  bool is_compact() const { return is_compact_; }
  std::string_view arrow() const { return terminal_.glyph("↳ ", "> "); }

  // Takes the nodes in order.
  std::string before(const TreeNode& node) {
    levels_at_depth_.resize(node.depth);
    levels_.resize(node.depth == 0 ? 0 : levels_at_depth_.back());
    std::string text;
    const size_t shown = std::min(levels_.size(), room_ / kIndentWidth - 1);
    for (size_t i = levels_.size() - shown; i < levels_.size(); ++i) {
      text += levels_[i] ? terminal_.glyph("│  ", "|  ") : "   ";
    }
    if (shown < levels_.size()) {
      text =
          fmt::format("{:<3}", fmt::format("+{}", levels_.size() - shown + 1)) +
          text.substr(levels_[levels_.size() - shown] ? terminal_.glyph("│  ", "|  ").size() : 3);
    }
    if (node.depth > 0 && is_compact_ && node.is_single) {
      text += arrow();
    } else if (node.depth > 0) {
      text += node.is_last ? terminal_.glyph("└─ ", "`- ") : terminal_.glyph("├─ ", "|- ");
      levels_.push_back(!node.is_last);
    }
    levels_at_depth_.push_back(levels_.size());
    return text;
  }

 private:
  const Terminal& terminal_;
  const size_t room_;
  bool is_compact_ = false;
  std::vector<bool> levels_;  // for each level of indentation, whether its line goes on
  std::vector<size_t> levels_at_depth_;
};

std::string tree_footnotes(const CallTree& tree, const TreeOptions& options, const Guides& guides) {
  std::string notes;
  if (guides.is_compact()) {
    notes += fmt::format("{}marks the only {} shown of the line above.\n", guides.arrow(),
                         options.callers ? "caller" : "callee");
  }
  if (tree.is_pruned) {
    notes +=
        fmt::format("Branches below {}%{} are hidden; see --threshold.\n", options.threshold,
                    options.depth == 0 ? "" : fmt::format(" or deeper than {}", options.depth));
  }
  return notes;
}

}  // namespace

void write_tree_text(const profile::Profile& profile, const TreeOptions& options,
                     const Terminal& terminal, Sink& out) {
  using Fit = TextTable::Fit;
  const CallTree tree(profile, options);
  const profile::Event& event = only_event(profile);
  out.write(terminal.wrapped(describe_event(event), Style::kBold));
  if (options.method) {
    out.write(terminal.wrapped(
        fmt::format("{} of {}", options.callers ? "Callers" : "Callees",
                    printable(tree.methods.all()[tree.nodes.front().method].name))));
  }
  out.put('\n');

  TextTable table({{"share"},
                   {options.method ? "of all" : "total"},
                   {"self", Fit::kNumber, 0, 1},
                   {"function", Fit::kCutStart, 30}});
  Guides guides(tree, terminal);
  const auto percent_cell = [](double percent, Style style) {
    return TextTable::Cell{fmt::format("{:.1f}%", percent), style};
  };
  for (const TreeNode& node : tree.nodes) {
    const Method& method = tree.methods.all()[node.method];
    const double total = percent_of(node.total, event);
    const double self = percent_of(node.self, event);
    const double root = std::max(percent_of(tree.nodes.front().total, event), 1e-12);
    const bool shows_self = !options.callers && node.self.samples > 0;
    table.add_row(
        {options.method ? percent_cell(100 * total / root, Style::kPlain) : TextTable::Cell(),
         percent_cell(total, options.method ? Style::kDim : Style::kPlain),
         shows_self ? percent_cell(self, heat_of(self)) : TextTable::Cell(),
         {printable(terminal.width == 0 ? method.name : method.label),
          shows_self && self >= 10 ? Style::kBold : Style::kPlain,
          split_of(node.total, kNotablePercent), guides.before(node)}});
  }
  table.write(terminal, out);
  const std::string notes = tree_footnotes(tree, options, guides);
  if (!notes.empty()) out.write("\n" + terminal.wrapped(notes, Style::kDim));
}

void write_tree_json(const profile::Profile& profile, const TreeOptions& options, Sink& out) {
  const CallTree tree(profile, options);
  const profile::Event& event = only_event(profile);
  const char* branches = options.callers ? "callers" : "callees";
  JsonWriter json(out);
  json.begin_object()
      .field("event", event.name)
      .field("samples", event.sample_count)
      .field("period", event.total_period)
      .field("pruned", tree.is_pruned);
  json.key("roots").begin_array();
  size_t open = 0;
  for (const TreeNode& node : tree.nodes) {
    for (; open > node.depth; --open) json.end_array().end_object();
    json.begin_object()
        .field("symbol", tree.methods.all()[node.method].name)
        .field("total_samples", node.total.samples)
        .field("total_period", node.total.period)
        .field("total_percent", rounded_percent(percent_of(node.total, event)))
        .field("total_inlined_samples", node.total.samples_in(Execution::kInlined))
        .field("total_interpreted_samples", node.total.samples_in(Execution::kInterpreted));
    if (!options.callers) {
      json.field("samples", node.self.samples)
          .field("period", node.self.period)
          .field("percent", rounded_percent(percent_of(node.self, event)));
    }
    json.key(branches).begin_array();
    ++open;
  }
  for (; open > 0; --open) json.end_array().end_object();
  json.end_array();
  write_diagnosis(profile.diagnosis, json);
  json.end_object();
}

}  // namespace jitagent::report
