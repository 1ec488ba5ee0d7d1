#include <algorithm>
#include <functional>

#include "tools/base/text.h"
#include "tools/report/cost_table.h"

namespace jitagent::report {
namespace {

// A longer cell pushes the rest of its own line aside, rather than that of every line.
constexpr size_t kWidestColumn = 32;

struct Column {
  const char* title;
  bool numeric;
  std::function<std::string(const Row&)> cell;
};

// Says how the row's own time was spent or, if it has none, its total.
std::string marked_symbol(const Row& row) {
  const std::string split = split_of(row.self.samples != 0 ? row.self : row.total);
  return printable(row.symbol) + (split.empty() ? "" : " [" + split + "]");
}

std::vector<Column> columns_of(const CostTable& table, Grouping by) {
  const auto text = [](const char* title, std::string_view Row::*field) {
    return Column{title, false, [field](const Row& row) { return printable(row.*field); }};
  };
  const auto id = [](const char* title, int32_t Row::*field) {
    return Column{title, true, [field](const Row& row) { return std::to_string(row.*field); }};
  };
  std::vector<Column> columns;
  const auto add_cost = [&](const char* title, const char* percent_title, Cost Row::*cost) {
    columns.push_back(
        {title, true, [cost](const Row& row) { return std::to_string((row.*cost).samples); }});
    columns.push_back({percent_title, true, [cost, &table](const Row& row) {
                         return fmt::format("{:.2f}", table.percent_of(row.*cost));
                       }});
  };
  add_cost("samples", "%", &Row::self);
  if (table.has_totals) add_cost("total", "total %", &Row::total);

  const bool by_task = by == Grouping::kThread || by == Grouping::kProcess;
  if (by == Grouping::kLine) columns.push_back({"source line", false, source_line_of});
  if (by_task) columns.push_back(id("pid", &Row::pid));
  if (by == Grouping::kThread) columns.push_back(id("tid", &Row::tid));
  if (!by_task && by != Grouping::kTier) columns.push_back(text("image name", &Row::image));
  columns.push_back(text("app name", &Row::application));
  if (by == Grouping::kThread) columns.push_back(text("thread name", &Row::thread));
  if (by == Grouping::kTier) columns.push_back(text("tier", &Row::tier));
  if (by == Grouping::kSymbol || by == Grouping::kLine) {
    columns.push_back({"symbol name", false, marked_symbol});
  }
  return columns;
}

void write_table(const CostTable& table, Grouping by, OutputFile& out) {
  const std::vector<Column> columns = columns_of(table, by);
  std::vector<size_t> widths;
  for (const Column& column : columns) {
    size_t width = std::string_view(column.title).size();
    const bool padded = &column != &columns.back();
    for (size_t i = 0; padded && i < table.rows.size(); ++i) {
      const size_t size = column.cell(table.rows[i]).size();
      if (size <= kWidestColumn) width = std::max(width, size);
    }
    widths.push_back(padded ? width : 0);
  }
  const auto write_line = [&](const Row* row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string cell = row != nullptr ? columns[i].cell(*row) : columns[i].title;
      const std::string padding(widths[i] - std::min(widths[i], cell.size()), ' ');
      out.write(columns[i].numeric ? padding + cell : cell + padding);
      out.write(i + 1 < columns.size() ? "  " : "\n");
    }
  };
  write_line(nullptr);
  for (const Row& row : table.rows) write_line(&row);
  if (table.omitted_rows > 0) out.print("... and {}\n", counted(table.omitted_rows, "more row"));
}

}  // namespace

void write_text(const profile::Profile& profile, const Options& options, OutputFile& out) {
  if (out.is_terminal()) return write_for_terminal(profile, options, Terminal::of(out), out);
  for (const CostTable& table : make_tables(profile, options)) {
    out.print("{}\n", describe_event(*table.event));
    write_table(table, options.by, out);
    out.put('\n');
  }
  out.write(describe_counts(profile.diagnosis));
}

}  // namespace jitagent::report
