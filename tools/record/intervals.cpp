#include "tools/record/intervals.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "tools/attribute/unsampled.h"

namespace jitagent::record {
namespace {

std::time_t unix_seconds() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace

std::string name_for(std::string_view pattern, const Interval& interval) {
  std::tm fields{};
  std::array<char, 32> start{};
  std::strftime(start.data(), start.size(), "%Y%m%dT%H%M%SZ", gmtime_r(&interval.start, &fields));
  std::string name;
  while (!pattern.empty()) {
    const std::string_view mark = pattern.substr(0, 2);
    const std::string value = mark == "%t"   ? start.data()
                              : mark == "%n" ? fmt::format("{:06}", interval.number)
                              : mark == "%%" ? "%"
                                             : "";
    name += value.empty() ? pattern.substr(0, 1) : value;
    pattern.remove_prefix(value.empty() ? 1 : 2);
  }
  return name;
}

Intervals::Intervals(Session& session, const WorkDir& work, double seconds)
    : session_(session),
      work_(work),
      seconds_(seconds),
      end_(now_seconds() + seconds),
      current_{work.perf_data(), unix_seconds()} {}

std::optional<Interval> Intervals::next() {
  if (!handed_out_.empty()) {
    unlink(handed_out_.c_str());
    unlink(attribute::cpu_time_path(handed_out_).c_str());
    handed_out_.clear();
  }
  if (!session_.run_until(end_)) return std::nullopt;
  // No two intervals may get one name.
  Interval following{fmt::format("{}.{}", work_.perf_data(), current_.number + 1),
                     std::max(unix_seconds(), current_.start + 1), current_.number + 1};
  try {
    session_.next_piece(following.recording);
  } catch (const Error& error) {
    print_error(error);
    has_failed_ = true;
    return std::nullopt;
  }
  // After a delay, such as a slow conversion, no run of short intervals catches up.
  end_ += seconds_;
  if (end_ < now_seconds() + seconds_ / 2) end_ = now_seconds() + seconds_;
  handed_out_ = current_.recording;
  return std::exchange(current_, std::move(following));
}

}  // namespace jitagent::record
