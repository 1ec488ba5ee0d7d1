#include "tools/base/full_screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "tools/base/error.h"

namespace jitagent {
namespace {

// The alternate screen without a cursor, and back.
constexpr std::string_view kEnterScreen = "\x1b[?1049h\x1b[?25l";
constexpr std::string_view kLeaveScreen = "\x1b[?25h\x1b[?1049l";

// Errors are ignored: a terminal that has gone sends SIGHUP.
void send_to_terminal(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

void FullScreen::require_terminal(std::string_view cure) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
    throw Error("this command needs a terminal", std::string(cure));
  }
}

FullScreen::FullScreen() {
  tcgetattr(STDIN_FILENO, &original_);
  termios raw = original_;
  raw.c_lflag &= ~(ICANON | ECHO);
  raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
  // Both would end or stop us with the terminal still taken.
  raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  send_to_terminal(kEnterScreen);
}

FullScreen::~FullScreen() {
  send_to_terminal(kLeaveScreen);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &original_);
}

FullScreen::Size FullScreen::size() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0 || window.ws_row == 0) {
    return {80, 24};
  }
  return {window.ws_col, window.ws_row};
}

std::string FullScreen::keys() {
  std::string typed(64, '\0');
  typed.resize(std::max<ssize_t>(read(STDIN_FILENO, typed.data(), typed.size()), 0));
  return typed;
}

void FullScreen::show(std::string_view lines) {
  std::string text;
  for (size_t row = 1; row <= size().rows; ++row) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    text.append("\x1b[" + std::to_string(row) + "H\x1b[K").append(line);
  }
  send_to_terminal(text);
}

}  // namespace jitagent
