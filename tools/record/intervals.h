// Cuts a session into recordings of equal length.
#pragma once

#include <ctime>
#include <optional>
#include <string>

#include "tools/record/session.h"

namespace jitagent::record {

struct Interval {
  std::string recording;
  std::time_t start = 0;
  uint64_t number = 1;
};

// Replaces %t by the interval's start in UTC, %n by its number and %% by %.
std::string name_for(std::string_view pattern, const Interval& interval);

class Intervals {
 public:
  // The session has just begun.
  Intervals(Session& session, const WorkDir& work, double seconds);

  // Waits for the end of the current interval, whose recording lasts until the next call. Gives
  // nothing when the session is over first.
  std::optional<Interval> next();
  // Its recording is whole once the session has finished.
  const Interval& current() const { return current_; }
  // The session ended because no further recording could be begun, which has been reported.
  bool has_failed() const { return has_failed_; }

 private:
  Session& session_;
  const WorkDir& work_;
  double seconds_;
  double end_;
  Interval current_;
  std::string handed_out_;
  bool has_failed_ = false;
};

}  // namespace jitagent::record
