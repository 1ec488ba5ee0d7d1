#include "tools/report/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "tools/base/text.h"

namespace jitagent::report {
namespace {

constexpr size_t kUsualWidth = 80;
constexpr size_t kNarrowestWidth = 20;
constexpr size_t kColumnGap = 2;
// A note gives way before its text is cut to less than this.
constexpr size_t kTextBesideNote = 28;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

size_t terminal_width() {
  if (const int64_t columns = leading_number(environment("COLUMNS")).value_or(0); columns > 0) {
    return columns;
  }
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  }
  return kUsualWidth;
}

bool locale_is_utf8() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = lower_case(environment(variable));
    if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
  }
  return false;
}

struct Glyph {
  size_t bytes = 1;
  size_t columns = 1;
};

Glyph first_glyph(std::string_view text) {
  if (static_cast<uint8_t>(text[0]) < 0x80) return {};
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  Glyph glyph;
  while (glyph.bytes < text.size() && (text[glyph.bytes] & 0xc0) == 0x80) ++glyph.bytes;
  const locale_t previous = uselocale(utf8);
  wchar_t character = L' ';
  std::mbstate_t state{};
  std::mbrtowc(&character, text.data(), glyph.bytes, &state);
  if (const int columns = wcwidth(character); columns >= 0) glyph.columns = columns;
  uselocale(previous);
  return glyph;
}

// How many bytes from the start fill at most `room` columns.
size_t bytes_within(std::string_view text, size_t room) {
  size_t bytes = 0;
  while (bytes < text.size()) {
    const Glyph glyph = first_glyph(text.substr(bytes));
    if (glyph.columns > room) break;
    room -= glyph.columns;
    bytes += glyph.bytes;
  }
  return bytes;
}

std::string bracketed(const std::string& note) {
  return note.empty() ? "" : " [" + note + "]";
}

std::string render_cell(const TextTable::Cell& cell, TextTable::Fit fit, size_t width,
                        const Terminal& terminal) {
  const size_t room = width - std::min(width, display_width(cell.prefix));
  std::string note = bracketed(cell.note);
  if (std::min(display_width(cell.text), kTextBesideNote) + display_width(note) > room) note = "";
  const size_t text_room = room - display_width(note);
  const std::string text = fit == TextTable::Fit::kCutStart
                               ? terminal.cut_start(cell.text, text_room)
                               : terminal.cut_end(cell.text, text_room);
  const std::string padding(text_room - display_width(text), ' ');
  const std::string shown = terminal.styled(cell.prefix, Style::kDim) +
                            terminal.styled(text, cell.style) + terminal.styled(note, Style::kDim);
  return fit == TextTable::Fit::kNumber ? padding + shown : shown + padding;
}

}  // namespace

Terminal Terminal::of(const OutputFile& out) {
  if (!out.is_terminal()) return {};
  return {.width = std::max(terminal_width(), kNarrowestWidth),
          .has_colour = environment("NO_COLOR").empty() && environment("TERM") != "dumb",
          .has_unicode = locale_is_utf8()};
}

std::string Terminal::styled(std::string_view text, Style style) const {
  constexpr int kCodes[] = {0, 1, 2, 31, 33, 32, 36};  // in the order of Style
  if (!has_colour || style == Style::kPlain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

std::string Terminal::wrapped(std::string_view text, Style style) const {
  std::string lines;
  for (const std::string& whole_line : split(text, "\n")) {
    std::string_view rest = whole_line;
    for (std::string_view indent; !rest.empty(); indent = "  ") {
      size_t length = width == 0 ? rest.size() : bytes_within(rest, width - indent.size());
      const size_t space = rest.rfind(' ', length);
      if (length < rest.size() && space != std::string_view::npos && space > 0) length = space;
      lines.append(indent).append(styled(rest.substr(0, length), style)).push_back('\n');
      rest = trimmed(rest.substr(length));
    }
  }
  return lines;
}

std::string Terminal::cut_start(std::string_view text, size_t room) const {
  size_t columns = display_width(text);
  if (columns <= room) return std::string(text);
  const std::string_view ellipsis = glyph("…", "..");
  if (room < display_width(ellipsis)) return "";
  for (room -= display_width(ellipsis); columns > room;) {
    const Glyph first = first_glyph(text);
    columns -= first.columns;
    text.remove_prefix(first.bytes);
  }
  return std::string(ellipsis).append(text);
}

std::string Terminal::cut_end(std::string_view text, size_t room) const {
  if (display_width(text) <= room) return std::string(text);
  const std::string_view ellipsis = glyph("…", "..");
  if (room < display_width(ellipsis)) return "";
  text = text.substr(0, bytes_within(text, room - display_width(ellipsis)));
  return std::string(text).append(ellipsis);
}

size_t display_width(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    columns += glyph.columns;
    text.remove_prefix(glyph.bytes);
  }
  return columns;
}

Style heat_of(double percent) {
  return percent >= 10 ? Style::kRed : percent >= 2 ? Style::kYellow : Style::kPlain;
}

// A column that is left out has the width 0.
std::vector<size_t> TextTable::widths_for(const Terminal& terminal) const {
  std::vector<size_t> widths(columns_.size());
  std::vector<size_t> least(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    for (const std::vector<Cell>& row : rows_) {
      const Cell& cell = row[i];
      widths[i] =
          std::max(widths[i], display_width(cell.prefix + cell.text + bracketed(cell.note)));
    }
    if (widths[i] > 0) widths[i] = std::max(widths[i], display_width(columns_[i].title));
    least[i] = columns_[i].min_width > 0 ? std::min(widths[i], columns_[i].min_width) : widths[i];
  }
  if (terminal.width == 0) return widths;

  const auto excess = [&](const std::vector<size_t>& sizes) {
    size_t sum = 0;
    for (const size_t size : sizes) sum += size > 0 ? size + kColumnGap : 0;
    return sum - std::min(sum, terminal.width + kColumnGap);
  };
  while (excess(least) > 0) {
    const auto order = [&](size_t i) { return widths[i] > 0 ? columns_[i].drop_order : 0; };
    size_t dropped = 0;
    for (size_t i = 0; i < columns_.size(); ++i) dropped = order(i) > order(dropped) ? i : dropped;
    if (order(dropped) == 0) break;
    widths[dropped] = least[dropped] = 0;
  }
  for (size_t i = columns_.size(); i-- > 0;) {
    widths[i] -= std::min(excess(widths), widths[i] - least[i]);
  }
  // On a very narrow terminal, even the minimum is too much.
  for (size_t i = columns_.size(); i-- > 0;) {
    if (columns_[i].min_width > 0) widths[i] -= std::min(excess(widths), widths[i]);
  }
  return widths;
}

void TextTable::write(const Terminal& terminal, Sink& out) const {
  const std::vector<size_t> widths = widths_for(terminal);
  const auto write_row = [&](const std::vector<Cell>& cells) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      line += render_cell(cells[i], columns_[i].fit, widths[i], terminal);
      line.append(kColumnGap, ' ');
    }
    line.resize(line.find_last_not_of(' ') + 1);
    out.write(line);
    out.put('\n');
  };
  if (rows_.empty()) return;
  std::vector<Cell> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.push_back({column.title, Style::kBold});
  write_row(titles);
  for (const std::vector<Cell>& row : rows_) write_row(row);
}

}  // namespace jitagent::report
