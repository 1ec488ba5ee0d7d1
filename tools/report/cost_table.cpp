#include "tools/report/cost_table.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "tools/base/text.h"

namespace jitagent::report {
namespace {

using profile::EventId;
using profile::FileId;
using profile::FunctionId;
using profile::index_of;
using profile::Profile;
using profile::Sample;

// The part of a frame that the grouping tells apart.
struct RowKey {
  struct Hash {
    size_t operator()(const RowKey& key) const {
      constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
      const uint64_t code = index_of(key.function) ^ index_of(key.image);
      return ((code * kOdd + index_of(key.file)) * kOdd + key.line) * kOdd >> 32;
    }
  };
  bool operator==(const RowKey&) const = default;

  profile::ImageId image = profile::ImageId::kNone;
  FunctionId function = FunctionId::kNone;
  FileId file = FileId::kNone;
  uint32_t line = 0;
};

RowKey key_of(const Profile& profile, const profile::Frame& frame, Grouping by) {
  const profile::Function& function = profile.functions[frame.function];
  if (by == Grouping::kImage) return {function.image};
  if (by == Grouping::kLine) return {function.image, frame.function, frame.file, frame.line};
  return {function.image, frame.function, function.file};
}

Row row_of(const Profile& profile, const RowKey& key) {
  Row row;
  row.image = profile.images[key.image].name;
  row.module = module_of(profile.images[key.image]);
  if (key.function != FunctionId::kNone) {
    row.symbol = profile.functions[key.function].name;
    row.short_symbol = profile.functions[key.function].short_name;
  }
  if (key.file != FileId::kNone) row.file = profile.files[key.file];
  row.line = key.line;
  return row;
}

// The indexes of an event's samples, by the name of their process.
std::map<std::string_view, std::vector<uint32_t>> samples_by_application(const Profile& profile,
                                                                         EventId event) {
  std::map<std::string_view, std::vector<uint32_t>> by_application;
  profile::Table<profile::ThreadId, std::vector<uint32_t>*> by_thread;
  for (const profile::Thread& thread : profile.threads) {
    by_thread.add(&by_application[profile.processes[thread.process].name]);
  }
  for (uint32_t i = 0; i < profile.samples.size(); ++i) {
    if (profile.samples[i].event == event) by_thread[profile.samples[i].thread]->push_back(i);
  }
  return by_application;
}

std::vector<Row> rows_by_code(const Profile& profile, EventId event, Grouping by) {
  tsl::robin_map<RowKey, uint32_t, RowKey::Hash> groups;
  std::vector<RowKey> keys;
  std::vector<uint32_t> group_of_frame;
  group_of_frame.reserve(profile.frames.size());
  for (const profile::Frame& frame : profile.frames) {
    const auto [entry, is_new] = groups.try_emplace(key_of(profile, frame, by), keys.size());
    if (is_new) keys.push_back(entry->first);
    group_of_frame.push_back(entry->second);
  }
  CostCounter counter(profile, group_of_frame);
  std::vector<Row> rows;
  for (const auto& [application, samples] : samples_by_application(profile, event)) {
    for (const GroupCost& cost : counter.count(samples)) {
      Row& row = rows.emplace_back(row_of(profile, keys[cost.group]));
      row.self = cost.self;
      row.total = cost.total;
      row.application = application;
    }
  }
  return rows;
}

std::vector<Row> rows_by_tier(const Profile& profile, EventId event) {
  std::vector<Row> rows;
  for (const auto& [application, samples] : samples_by_application(profile, event)) {
    std::map<std::string_view, Cost> costs;
    for (const uint32_t index : samples) {
      const Sample& sample = profile.samples[index];
      const profile::Frame& leaf = profile.frames[profile.stacks[sample.stack].frame];
      costs[tier_name(profile, leaf)].add(1, sample.period, Execution::kOther);
    }
    for (const auto& [tier, cost] : costs) {
      Row& row = rows.emplace_back();
      row.self = row.total = cost;
      row.application = application;
      row.tier = tier;
    }
  }
  return rows;
}

std::vector<Row> rows_by_task(const Profile& profile, EventId event, bool by_thread) {
  std::vector<Row> rows(by_thread ? profile.threads.size() : profile.processes.size());
  for (const Sample& sample : profile.samples) {
    if (sample.event != event) continue;
    const profile::Thread& thread = profile.threads[sample.thread];
    const profile::Process& process = profile.processes[thread.process];
    Row& row = rows[by_thread ? index_of(sample.thread) : index_of(thread.process)];
    row.self.add(1, sample.period, Execution::kOther);
    row.total = row.self;
    row.application = process.name;
    row.pid = process.pid;
    if (by_thread) std::tie(row.thread, row.tid) = std::tie(thread.name, thread.tid);
  }
  return rows;
}

std::vector<Row> rows_of(const Profile& profile, EventId event, Grouping by) {
  if (by == Grouping::kTier) return rows_by_tier(profile, event);
  if (by != Grouping::kThread && by != Grouping::kProcess) return rows_by_code(profile, event, by);
  return rows_by_task(profile, event, by == Grouping::kThread);
}

void order_and_cut(CostTable& table, const Options& options) {
  const bool by_total = options.order == Order::kTotal;
  const auto first = [&](const Row& row) -> const Cost& { return by_total ? row.total : row.self; };
  const auto second = [&](const Row& row) -> const Cost& {
    return by_total ? row.self : row.total;
  };
  const auto names = [](const Row& row) {
    return std::tie(row.symbol, row.file, row.line, row.image, row.application, row.pid, row.tid,
                    row.tier);
  };
  std::vector<Row>& rows = table.rows;
  std::erase_if(rows, [&](const Row& row) { return first(row).samples == 0; });
  std::sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) {
    if (first(a).period != first(b).period) return first(a).period > first(b).period;
    if (second(a).period != second(b).period) return second(a).period > second(b).period;
    return names(a) < names(b);
  });
  const size_t count = rows.size();
  std::erase_if(rows,
                [&](const Row& row) { return table.percent_of(first(row)) < options.threshold; });
  if (options.limit != 0 && rows.size() > options.limit) rows.resize(options.limit);
  table.omitted_rows = count - rows.size();
}

}  // namespace

// The directory is in the JSON; in text the symbol tells files of one name apart.
std::string source_line_of(const Row& row) {
  const std::string file = printable(base_name(row.file));
  if (file.empty()) return "(no line)";
  return row.line == 0 ? file : fmt::format("{}:{}", file, row.line);
}

std::vector<CostTable> make_tables(const Profile& profile, const Options& options) {
  const auto is_jit = [](const auto& image) { return image.kind == profile::ImageKind::kJit; };
  std::vector<CostTable> tables;
  for (const EventId event : profile.events.ids()) {
    if (profile.events[event].sample_count == 0) continue;
    CostTable& table = tables.emplace_back();
    table.event = &profile.events[event];
    table.rows = rows_of(profile, event, options.by);
    table.has_several_jit_images =
        std::count_if(profile.images.begin(), profile.images.end(), is_jit) > 1;
    table.has_totals = std::any_of(table.rows.begin(), table.rows.end(), [](const Row& row) {
      return row.total.samples != row.self.samples;
    });
    order_and_cut(table, options);
  }
  return tables;
}

}  // namespace jitagent::report
