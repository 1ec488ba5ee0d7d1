#include "tools/report/cost_table.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include "tools/profile/row_index.h"

namespace jitagent::report {
namespace {

using profile::EventId;
using profile::FileId;
using profile::FrameId;
using profile::FunctionId;
using profile::ImageId;
using profile::index_of;
using profile::Profile;
using profile::Sample;
using profile::StackId;
using profile::Table;

void add(Cost& cost, const Sample& sample, bool inlined) {
  ++cost.samples;
  cost.inlined_samples += inlined;
  cost.period += sample.period;
}

// The part of a frame that the grouping tells apart.
enum class PlaceId : uint32_t { kNone = UINT32_MAX };
struct Place {
  static uint64_t hash(const Place& place) {
    return profile::mix(profile::mix(index_of(place.image), index_of(place.function)), place.line);
  }
  static bool same(const Place& a, const Place& b) { return a == b; }
  bool operator==(const Place&) const = default;

  ImageId image = ImageId::kNone;
  FunctionId function = FunctionId::kNone;
  FileId file = FileId::kNone;
  uint32_t line = 0;
};

// Counts by place in the code, one application at a time.
class PlaceCounter {
 public:
  PlaceCounter(const Profile& profile, Grouping by) : profile_(profile) {
    profile::RowIndex<PlaceId, Place, Place> index(places_);
    for (const profile::Frame& frame : profile.frames) {
      const profile::Function& function = profile.functions[frame.function];
      Place place{function.image};
      if (by != Grouping::kImage) place = {function.image, frame.function, function.file};
      if (by == Grouping::kLine) place = {function.image, frame.function, frame.file, frame.line};
      frames_.add({index.intern(place), by != Grouping::kImage && frame.inline_depth > 0});
    }
    counts_ = Table<PlaceId, Count>(places_.size());
  }

  void append_rows(std::string_view application, std::span<const Sample* const> samples,
                   std::vector<Row>& rows) {
    std::vector<PlaceId> used;
    for (const Sample* sample : samples) {
      const FramePlace& leaf = frames_[profile_.stacks[sample->stack].frame];
      add(counts_[leaf.place].self, *sample, leaf.inlined);
      for (StackId id = sample->stack; id != StackId::kNone; id = profile_.stacks[id].caller) {
        const FramePlace& frame = frames_[profile_.stacks[id].frame];
        Count& count = counts_[frame.place];
        if (count.last_sample == sample) continue;
        if (count.last_sample == nullptr) used.push_back(frame.place);
        count.last_sample = sample;
        add(count.total, *sample, frame.inlined);
      }
    }
    for (const PlaceId id : used) {
      rows.push_back(row_of(places_[id], std::exchange(counts_[id], {})));
      rows.back().application = application;
    }
  }

 private:
  struct FramePlace {
    PlaceId place;
    bool inlined;
  };
  struct Count {
    const Sample* last_sample = nullptr;
    Cost total;
    Cost self;
  };

  Row row_of(const Place& place, const Count& count) const {
    Row row;
    row.self = count.self;
    row.total = count.total;
    row.image = profile_.images[place.image].name;
    if (place.function != FunctionId::kNone) row.symbol = profile_.functions[place.function].name;
    if (place.file != FileId::kNone) row.file = profile_.files[place.file];
    row.line = place.line;
    return row;
  }

  const Profile& profile_;
  Table<PlaceId, Place> places_;
  Table<FrameId, FramePlace> frames_;
  Table<PlaceId, Count> counts_;
};

std::vector<Row> rows_by_place(const Profile& profile, EventId event, Grouping by) {
  std::map<std::string_view, std::vector<const Sample*>> by_application;
  Table<profile::ThreadId, std::vector<const Sample*>*> by_thread;
  for (const profile::Thread& thread : profile.threads) {
    by_thread.add(&by_application[profile.processes[thread.process].name]);
  }
  for (const Sample& sample : profile.samples) {
    if (sample.event == event) by_thread[sample.thread]->push_back(&sample);
  }
  PlaceCounter counter(profile, by);
  std::vector<Row> rows;
  for (const auto& [application, samples] : by_application) {
    counter.append_rows(application, samples, rows);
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
    add(row.self, sample, false);
    row.total = row.self;
    row.application = process.name;
    row.pid = process.pid;
    if (by_thread) std::tie(row.thread, row.tid) = std::tie(thread.name, thread.tid);
  }
  return rows;
}

void order_and_cut(CostTable& table, const Options& options) {
  const bool by_total = options.order == Order::kTotal;
  const auto first = [&](const Row& row) -> const Cost& { return by_total ? row.total : row.self; };
  const auto second = [&](const Row& row) -> const Cost& {
    return by_total ? row.self : row.total;
  };
  const auto names = [](const Row& row) {
    return std::tie(row.symbol, row.file, row.line, row.image, row.application, row.pid, row.tid);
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

double CostTable::percent_of(const Cost& cost) const {
  const bool weighed = event->total_period != 0;
  return 100 * static_cast<double>(weighed ? cost.period : cost.samples) /
         static_cast<double>(weighed ? event->total_period : event->sample_count);
}

std::vector<CostTable> make_tables(const Profile& profile, const Options& options) {
  const bool by_task = options.by == Grouping::kThread || options.by == Grouping::kProcess;
  std::vector<CostTable> tables;
  for (const EventId event : profile.events.ids()) {
    if (profile.events[event].sample_count == 0) continue;
    CostTable& table = tables.emplace_back();
    table.event = &profile.events[event];
    table.rows = by_task ? rows_by_task(profile, event, options.by == Grouping::kThread)
                         : rows_by_place(profile, event, options.by);
    table.has_totals = std::any_of(table.rows.begin(), table.rows.end(), [](const Row& row) {
      return row.total.samples != row.self.samples;
    });
    order_and_cut(table, options);
  }
  return tables;
}

}  // namespace jitagent::report
