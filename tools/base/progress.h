// A line on standard error that shows how far long work has come.
#pragma once

#include <cstdint>
#include <string>

namespace jitagent {

// Appears only on a terminal and after half a second, and is erased when the work ends.
// For the main thread alone.
class Progress {
 public:
  // `activity` reads like "Reading perf.data"; `total` is in the unit that update() is given.
  Progress(std::string activity, uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  // Cheap enough to call for every record.
  void update(uint64_t done) {
    if (done >= next_look_) draw(done);
  }

  // Clears the line for other output. The next update brings it back.
  static void erase();

 private:
  void draw(uint64_t done);

  std::string activity_;
  uint64_t total_;
  uint64_t next_look_;
  int64_t next_draw_ms_;
};

}  // namespace jitagent
