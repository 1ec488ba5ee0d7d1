#include "tools/base/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "tools/base/text.h"

namespace jitagent {
namespace {

constexpr int64_t kFirstDelayMs = 500;
constexpr int64_t kRedrawDelayMs = 100;
constexpr uint64_t kLooksAtTheClock = 1000;
constexpr const char* kEraseLine = "\r\x1b[K";

bool line_is_shown = false;

int64_t now_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
}

bool terminal_can_erase() {
  const char* name = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && name != nullptr && std::string_view(name) != "dumb";
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::string activity, uint64_t total)
    : activity_(std::move(activity)),
      total_(total),
      next_look_(total != 0 && terminal_can_erase() ? 0 : UINT64_MAX),
      next_draw_ms_(now_ms() + kFirstDelayMs) {}

void Progress::erase() {
  if (std::exchange(line_is_shown, false)) std::fputs(kEraseLine, stderr);
}

void Progress::draw(uint64_t done) {
  next_look_ = done + total_ / kLooksAtTheClock + 1;
  if (now_ms() < next_draw_ms_) return;
  next_draw_ms_ = now_ms() + kRedrawDelayMs;
  const double share = static_cast<double>(std::min(done, total_)) / static_cast<double>(total_);
  const std::string line = fmt::format("{:3.0f}% {}", 100 * share, printable(activity_));
  // A line that wraps could not be erased.
  std::fputs((kEraseLine + valid_utf8(line.substr(0, terminal_width() - 1))).c_str(), stderr);
  line_is_shown = true;
}

}  // namespace jitagent
