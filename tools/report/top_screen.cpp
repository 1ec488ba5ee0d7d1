#include "tools/report/top_screen.h"

#include <map>

#include "tools/base/text.h"

namespace jitagent::report {
namespace {

using profile::Profile;

struct LiveRow {
  std::string_view name;
  std::string_view module;
  uint64_t self = 0;
  uint64_t total = 0;
  const profile::Sample* last_counted = nullptr;  // recursion counts once
};

struct LiveSums {
  std::map<std::pair<std::string_view, std::string_view>, LiveRow> rows;
  uint64_t samples = 0;
  uint64_t period = 0;
};

void add_samples(const Profile& profile, std::optional<int32_t> tid, LiveSums& sums) {
  profile::Table<profile::FunctionId, LiveRow*> rows;
  for (const profile::FunctionId id : profile.functions.ids()) {
    const profile::Function& function = profile.functions[id];
    LiveRow& row = sums.rows[identity_of(profile, id)];
    row.name = function.short_name.empty() ? function.name : function.short_name;
    row.module = module_of(profile.images[function.image]);
    rows.add(&row);
  }
  for (const profile::Sample& sample : profile.samples) {
    if (tid && profile.threads[sample.thread].tid != *tid) continue;
    ++sums.samples;
    sums.period += sample.period;
    for (auto id = sample.stack; id != profile::StackId::kNone; id = profile.stacks[id].caller) {
      LiveRow& row = *rows[profile.frames[profile.stacks[id].frame].function];
      if (id == sample.stack) row.self += sample.period;
      if (std::exchange(row.last_counted, &sample) != &sample) row.total += sample.period;
    }
  }
}

std::string table_of(const LiveSums& sums, bool by_total, const Terminal& terminal, size_t limit) {
  const auto order = [&](const LiveRow* row) {
    return by_total ? std::pair(row->total, row->self) : std::pair(row->self, row->total);
  };
  std::vector<const LiveRow*> rows;
  for (const auto& [identity, row] : sums.rows) {
    if (order(&row).first > 0) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), order);
  rows.resize(std::min(rows.size(), limit));

  using Fit = TextTable::Fit;
  TextTable table({{by_total ? "self %" : "SELF %"},
                   {by_total ? "TOTAL %" : "total %"},
                   {"function", Fit::kCutStart, 20},
                   {"in", Fit::kCutEnd, 8, 1}});
  const auto share = [&](uint64_t period, bool is_order) {
    const double percent = 100 * static_cast<double>(period) / static_cast<double>(sums.period);
    return TextTable::Cell{fmt::format("{:.1f}", percent),
                           is_order ? heat_of(percent) : Style::kPlain};
  };
  for (const LiveRow* row : rows) {
    table.add_row({share(row->self, !by_total),
                   share(row->total, by_total),
                   {printable(row->name)},
                   {printable(row->module), Style::kDim}});
  }
  StringSink text;
  table.write(terminal, text);
  return text.take();
}

}  // namespace

void TopScreen::add(Profile piece, double piece_seconds) {
  if (is_paused_) return;
  pieces_.push_back({std::move(piece), piece_seconds});
  while (seconds() - pieces_.front().seconds >= window_seconds_ - piece_seconds / 2 &&
         pieces_.size() > 1) {
    pieces_.pop_front();
  }
}

double TopScreen::seconds() const {
  double sum = 0;
  for (const Piece& piece : pieces_) sum += piece.seconds;
  return sum;
}

std::vector<TopScreen::ChosenThread> TopScreen::threads_by_cost() const {
  std::map<int32_t, uint64_t> samples;
  std::vector<ChosenThread> threads;
  for (const Piece& piece : pieces_) {
    for (const profile::Thread& thread : piece.profile.threads) {
      if (!samples.contains(thread.tid)) threads.push_back({thread.tid, thread.name});
      samples[thread.tid] += thread.sample_count;
    }
  }
  std::ranges::stable_sort(threads, std::greater(),
                           [&](auto& thread) { return samples[thread.tid]; });
  return threads;
}

void TopScreen::choose_thread(int step) {
  const std::vector<ChosenThread> threads = threads_by_cost();
  const auto all = std::ssize(threads);  // the place after the last thread
  const auto place =
      thread_ ? std::ranges::find(threads, thread_->tid, &ChosenThread::tid) - threads.begin()
              : all;
  const auto next = (place + step + all + 1) % (all + 1);
  thread_ = next == all ? std::nullopt : std::optional(threads[next]);
}

std::string TopScreen::draw(const Terminal& terminal, size_t height) const {
  const auto line = [&](std::string_view text, Style style = Style::kPlain) {
    return terminal.styled(terminal.cut_end(printable(text), terminal.width), style) + "\n";
  };
  LiveSums sums;
  for (const Piece& piece : pieces_) {
    add_samples(piece.profile, thread_ ? std::optional(thread_->tid) : std::nullopt, sums);
  }
  std::string head =
      line(fmt::format("{}{}, {}", is_paused_ ? "PAUSED  " : "", subject_,
                       thread_ ? fmt::format("thread {} ({})", thread_->name, thread_->tid)
                               : "all threads"),
           Style::kBold);
  if (pieces_.empty()) return head + line("Sampling...", Style::kDim);

  const Profile& newest = pieces_.back().profile;
  std::string summary =
      fmt::format("{} in the last {:.0f} s", counted(sums.samples, "sample"), seconds());
  if (!newest.events.empty() && newest.events.begin()->unit == profile::Unit::kCpuNanoseconds) {
    summary +=
        fmt::format(", {:.0f}% of a CPU", static_cast<double>(sums.period) / 1e7 / seconds());
  }
  head += line(summary);
  head += line("s self/total   t,T thread   a all threads   p pause   q quit", Style::kDim);
  const auto worrying =
      std::ranges::find_if(newest.diagnosis.warnings,
                           [](const profile::Warning& each) { return each.code != "no_samples"; });
  head += worrying == newest.diagnosis.warnings.end()
              ? "\n"
              : line("warning: " + worrying->text, Style::kYellow);

  constexpr size_t kHeadLines = 5;  // with the table's own
  if (sums.period == 0) return head + line("Idle.", Style::kDim);
  return head + table_of(sums, by_total_, terminal, height - std::min(height, kHeadLines));
}

}  // namespace jitagent::report
