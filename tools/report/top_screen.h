// The live table of `jitagent top`: the last few seconds of a recording, as one screenful.
#pragma once

#include <deque>
#include <string>

#include "tools/profile/profile.h"
#include "tools/report/terminal.h"

namespace jitagent::report {

class TopScreen {
 public:
  TopScreen(std::string subject, double window_seconds, bool by_total)
      : subject_(std::move(subject)), window_seconds_(window_seconds), by_total_(by_total) {}

  // The profile of the last `seconds`. Older ones drop out of the window.
  void add(profile::Profile piece, double seconds);

  void switch_order() { by_total_ = !by_total_; }
  void switch_pause() { is_paused_ = !is_paused_; }
  // Goes through the threads, the busiest first, and through all of them together.
  void choose_thread(int step);
  void choose_all_threads() { thread_.reset(); }

  // At most `height` lines, each within the terminal's width.
  std::string draw(const Terminal& terminal, size_t height) const;

 private:
  struct Piece {
    profile::Profile profile;
    double seconds;
  };
  struct ChosenThread {
    int32_t tid;
    std::string name;
  };

  double seconds() const;
  std::vector<ChosenThread> threads_by_cost() const;

  std::string subject_;
  double window_seconds_;
  bool by_total_;
  bool is_paused_ = false;
  std::optional<ChosenThread> thread_;
  std::deque<Piece> pieces_;
};

}  // namespace jitagent::report
