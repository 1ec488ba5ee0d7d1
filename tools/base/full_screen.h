// The terminal, taken over by one program for as long as this object lives.
#pragma once

#include <termios.h>

#include <string>
#include <string_view>

namespace jitagent {

class FullScreen {
 public:
  // Throws an Error unless standard input and output are a terminal.
  static void require_terminal(std::string_view cure);

  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  struct Size {
    size_t columns = 0;
    size_t rows = 0;

    bool operator==(const Size&) const = default;
  };
  static Size size();

  // What was typed since the last call. Does not wait.
  static std::string keys();
  // Replaces all that is shown. No line may be wider than the screen.
  static void show(std::string_view lines);

 private:
  termios original_{};
};

}  // namespace jitagent
