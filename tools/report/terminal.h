// Text that fits a terminal: its width, its colours and its characters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/output_file.h"

namespace jitagent::report {

enum class Style : uint8_t { kPlain, kBold, kDim, kRed, kYellow, kGreen, kCyan };

// The default is for a file or a pipe: any width, no colour, and ASCII.
struct Terminal {
  static Terminal of(const OutputFile& out);

  std::string styled(std::string_view text, Style style) const;
  std::string_view glyph(std::string_view unicode, std::string_view ascii) const {
    return has_unicode ? unicode : ascii;
  }
  // Breaks the lines of `text` between words. Each ends with a line break.
  std::string wrapped(std::string_view text, Style style = Style::kPlain) const;
  // Replaces the start, or the end, of a text that is too wide with an ellipsis.
  std::string cut_start(std::string_view text, size_t room) const;
  std::string cut_end(std::string_view text, size_t room) const;

  size_t width = 0;  // 0: no limit
  bool has_colour = false;
  bool has_unicode = false;
};

// In columns. The text has been through printable().
size_t display_width(std::string_view text);

// Red for a large share, yellow for a fair one.
Style heat_of(double percent);

class TextTable {
 public:
  enum class Fit : uint8_t { kNumber, kWhole, kCutStart, kCutEnd };
  struct Column {
    std::string title;
    Fit fit = Fit::kNumber;
    size_t min_width = 0;  // to which it may be cut
    int drop_order = 0;    // when room is short, the highest goes first; 0 always stays
  };
  struct Cell {
    std::string text;
    Style style = Style::kPlain;
    std::string note{};    // follows in brackets, where there is room
    std::string prefix{};  // is never cut
  };

  explicit TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void add_row(std::vector<Cell> cells) { rows_.push_back(std::move(cells)); }

  // Columns whose cells are all empty are left out.
  void write(const Terminal& terminal, Sink& out) const;

 private:
  std::vector<size_t> widths_for(const Terminal& terminal) const;

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace jitagent::report
