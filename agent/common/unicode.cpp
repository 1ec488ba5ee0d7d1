#include "agent/common/unicode.h"

#include <algorithm>

namespace jitagent::agent {
namespace {

constexpr char16_t kReplacement = 0xFFFD;

void append_code_point(std::string& out, char32_t point) {
  if (point < 0x80) return out.push_back(static_cast<char>(point));
  const int continuations = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr unsigned char kLead[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLead[continuations] | point >> (6 * continuations));
  for (int i = continuations - 1; i >= 0; --i) {
    out += static_cast<char>(0x80 | (point >> (6 * i) & 0x3F));
  }
}

// Removes one UTF-16 unit's bytes from `text`.
char16_t take_modified_utf8(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC0 || lead >= 0xF0) return kReplacement;
  const int continuations = lead < 0xE0 ? 1 : 2;
  unsigned unit = lead & (0x3FU >> continuations);
  for (int i = 0; i < continuations; ++i) {
    if (text.empty() || (text[0] & 0xC0) != 0x80) return kReplacement;
    unit = unit << 6 | (text[0] & 0x3F);
    text.remove_prefix(1);
  }
  return static_cast<char16_t>(unit);
}

}  // namespace

void append_utf16(std::string& out, std::u16string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    char32_t point = text[i];
    if ((point & 0xFC00) == 0xD800 && i + 1 < text.size() && (text[i + 1] & 0xFC00) == 0xDC00) {
      point = 0x10000 + ((point & 0x3FF) << 10 | (text[++i] & 0x3FF));
    } else if (point == 0 || (point & 0xF800) == 0xD800) {
      point = kReplacement;
    }
    append_code_point(out, point);
  }
}

bool is_ascii(std::string_view text) {
  unsigned char all_bits = 0;
  for (const char c : text) all_bits |= static_cast<unsigned char>(c);
  return all_bits < 0x80;
}

void append_modified_utf8(std::string& out, std::string_view text) {
  if (is_ascii(text)) {
    out += text;
    return;
  }
  std::u16string units;
  while (!text.empty()) units += take_modified_utf8(text);
  append_utf16(out, units);
}

}  // namespace jitagent::agent
