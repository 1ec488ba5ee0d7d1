// The report as a terminal shows it.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tools/base/text.h"
#include "tools/report/cost_table.h"
#include "tools/report/methods.h"
#include "tools/report/terminal.h"

namespace jitagent::report {
namespace {

constexpr size_t kBarWidth = 8;

// Its length is relative to the largest share in the table.
std::string bar_of(double fraction, const Terminal& terminal) {
  constexpr std::string_view kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<size_t>(std::lround(fraction * kBarWidth * 8));
  std::string bar;
  for (size_t i = 0; i < eighths / 8; ++i) bar += terminal.glyph("█", "#");
  return bar.append(terminal.glyph(kEighths[eighths % 8], ""));
}

class TerminalReport {
 public:
  TerminalReport(const CostTable& table, const Options& options, const Terminal& terminal)
      : table_(table), options_(options), terminal_(terminal), cells_(table.rows.size()) {
    for (const Row& row : table.rows) names_by_short_name_[row.short_symbol].insert(row.symbol);
  }

  void write(Sink& out) {
    add_costs();
    add_subject();
    const Grouping by = options_.by;
    if (by == Grouping::kThread) add_number("tid", &Row::tid);
    if (by == Grouping::kThread || by == Grouping::kProcess) add_number("pid", &Row::pid);
    if (by != Grouping::kProcess) add_name("program", &Row::application, 1);
    if (by == Grouping::kSymbol || by == Grouping::kLine) {
      add_name("module", table_.has_several_jit_images ? &Row::image : &Row::module, 2);
      add({"full name", Fit::kCutEnd, 30, 5}, [&](const Row& row) {
        return Cell{row.short_symbol.empty() ? "" : printable(row.symbol), Style::kDim};
      });
    }
    out.write(terminal_.wrapped(describe_event(*table_.event), Style::kBold));
    out.put('\n');
    TextTable text(columns_);
    for (std::vector<Cell>& cells : cells_) text.add_row(std::move(cells));
    text.write(terminal_, out);
    std::string notes;
    if (table_.omitted_rows > 0)
      notes = "... and " + counted(table_.omitted_rows, "more row") + "\n";
    if (!constants_.empty()) notes += "In every row shown: " + join(constants_, ", ");
    out.write(terminal_.wrapped(notes, Style::kDim));
  }

 private:
  using Cell = TextTable::Cell;
  using Fit = TextTable::Fit;

  template <typename MakeCell>
  void add(TextTable::Column column, MakeCell make_cell) {
    columns_.push_back(std::move(column));
    for (size_t i = 0; i < cells_.size(); ++i) cells_[i].push_back(make_cell(table_.rows[i]));
  }

  // A column that would be the same in every row becomes a note below the table.
  template <typename Value>
  bool varies(Value Row::*field) const {
    return std::any_of(table_.rows.begin(), table_.rows.end(),
                       [&](const Row& row) { return row.*field != table_.rows[0].*field; });
  }

  void add_name(const char* title, std::string_view Row::*field, int drop_order) {
    if (varies(field)) {
      add({title, Fit::kCutEnd, 17, drop_order}, [&](const Row& row) {
        return Cell{printable(row.*field), Style::kCyan};
      });
    } else if (!table_.rows.empty() && !(table_.rows[0].*field).empty()) {
      constants_.push_back(fmt::format("{} {}", title, printable(table_.rows[0].*field)));
    }
  }

  void add_number(const char* title, int32_t Row::*field) {
    if (varies(field)) {
      add({title}, [&](const Row& row) { return Cell{std::to_string(row.*field)}; });
    } else if (!table_.rows.empty() && table_.rows[0].*field != 0) {
      constants_.push_back(fmt::format("{} {}", title, table_.rows[0].*field));
    }
  }

  void add_costs() {
    const bool by_total = options_.order == Order::kTotal && table_.has_totals;
    Cost Row::*const first = by_total ? &Row::total : &Row::self;
    Cost Row::*const second = by_total ? &Row::self : &Row::total;
    const auto share = [&](const Cost& cost) { return table_.percent_of(cost); };
    add({by_total ? "total" : "self"}, [&](const Row& row) {
      return Cell{fmt::format("{:.1f}%", share(row.*first)), heat_of(share(row.*first))};
    });
    add({"", Fit::kWhole, 0, 4}, [&](const Row& row) {
      const double largest = std::max(share(table_.rows[0].*first), 1e-9);
      return Cell{bar_of(std::min(1.0, share(row.*first) / largest), terminal_),
                  heat_of(share(row.*first))};
    });
    add({"samples", Fit::kNumber, 0, 3}, [&](const Row& row) {
      return Cell{with_commas((row.*first).samples), Style::kDim};
    });
    if (!table_.has_totals) return;
    add({by_total ? "self" : "total"},
        [&](const Row& row) { return Cell{fmt::format("{:.1f}%", share(row.*second))}; });
  }

  // Overloads share a short name, so they keep their parameters.
  Cell function_cell(const Row& row) {
    std::string name(row.short_symbol.empty() ? row.symbol : row.short_symbol);
    if (!row.short_symbol.empty() && names_by_short_name_[row.short_symbol].size() > 1) {
      name += short_parameters(row.symbol);
    }
    const bool by_total = options_.order == Order::kTotal || row.self.samples == 0;
    return {printable(name), Style::kPlain,
            split_of(by_total ? row.total : row.self, kNotablePercent)};
  }

  void add_subject() {
    const auto add_text = [&](const char* title, std::string_view Row::*field) {
      add({title, Fit::kCutEnd, 30}, [&](const Row& row) { return Cell{printable(row.*field)}; });
    };
    switch (options_.by) {
      case Grouping::kLine:
        add({"line", Fit::kCutStart, 24}, [](const Row& row) { return Cell{source_line_of(row)}; });
        [[fallthrough]];
      case Grouping::kSymbol:
        return add({"function", Fit::kCutStart, options_.by == Grouping::kLine ? 30U : 44U},
                   [&](const Row& row) { return function_cell(row); });
      case Grouping::kImage:
        return add_text("image", &Row::image);
      case Grouping::kThread:
        return add_text("thread", &Row::thread);
      case Grouping::kProcess:
        return add_text("program", &Row::application);
      case Grouping::kTier:
        return add_text("tier", &Row::tier);
    }
  }

  const CostTable& table_;
  const Options& options_;
  const Terminal& terminal_;
  std::map<std::string_view, std::set<std::string_view>> names_by_short_name_;
  std::vector<TextTable::Column> columns_;
  std::vector<std::vector<Cell>> cells_;  // by row
  Strings constants_;
};

}  // namespace

void write_for_terminal(const profile::Profile& profile, const Options& options,
                        const Terminal& terminal, Sink& out) {
  for (const CostTable& table : make_tables(profile, options)) {
    TerminalReport(table, options, terminal).write(out);
    out.put('\n');
  }
  out.write(terminal.wrapped(describe_counts(profile.diagnosis), Style::kDim));
}

}  // namespace jitagent::report
