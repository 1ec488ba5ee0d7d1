#include "tools/base/text.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>

namespace jitagent {
namespace {

// The start of `text`, up to the first byte that is not part of a UTF-8 character.
std::string_view valid_start(std::string_view text) {
  return {text.begin(), utf8::find_invalid(text.begin(), text.end())};
}

bool is_plain_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

bool is_control(uint32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7f && code_point <= 0x9f) ||
         (code_point >= 0x2028 && code_point <= 0x202e) ||  // line breaks and direction overrides
         (code_point >= 0x2066 && code_point <= 0x2069);    // direction isolates
}

}  // namespace

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) pieces.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (!text.empty() && !piece.empty()) text += separator;
    text += piece;
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kWhiteSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::optional<int64_t> leading_number(std::string_view text) {
  text = trimmed(text);
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return {};
  return number;
}

std::string printable(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const std::string_view valid = valid_start(text);
    for (auto next = valid.begin(); next != valid.end();) {
      const auto start = next;
      const uint32_t code_point = utf8::unchecked::next(next);
      if (!is_control(code_point)) {
        result.append(start, next);
      } else if (code_point < 0x80) {
        result += fmt::format("\\x{:02x}", code_point);
      } else {
        result += fmt::format("\\u{:04x}", code_point);
      }
    }
    if (valid.size() == text.size()) break;
    result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[valid.size()]));
    text.remove_prefix(valid.size() + 1);
  }
  return result;
}

bool is_valid_utf8(std::string_view text) {
  return utf8::is_valid(text.begin(), text.end());
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  while (true) {
    const std::string_view valid = valid_start(text);
    result += valid;
    if (valid.size() == text.size()) return result;
    result += "\xef\xbf\xbd";
    text.remove_prefix(valid.size() + 1);
  }
}

std::string to_hex(std::span<const uint8_t> bytes) {
  std::string text;
  for (const uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

std::string with_commas(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string human_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  double value = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; value >= 1024; value /= 1024) ++prefix;
  return fmt::format("{:.1f} {}iB", value, kPrefixes[prefix]);
}

}  // namespace jitagent
