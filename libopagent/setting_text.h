// How people spell settings. Shared by libopagent's variables and the agents' options.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "libopagent.h"

namespace jitagent::setting_text {

// Smaller caps would not hold a header and the records that end a dump.
inline constexpr uint64_t kSmallestCap = 1024;

inline std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

// Not tolower(), whose answer depends on the host's locale.
inline char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline bool is_word(std::string_view text, std::string_view lower_case_word) {
  return std::equal(text.begin(), text.end(), lower_case_word.begin(), lower_case_word.end(),
                    [](char a, char b) { return lower(a) == b; });
}

inline std::optional<op_format> parse_format(std::string_view text) {
  text = trim(text);
  if (is_word(text, "perf")) return OP_FORMAT_PERF;
  if (is_word(text, "oprofile")) return OP_FORMAT_OPROFILE;
  return std::nullopt;
}

// "4096", "64k", "512 MB", "2GiB" or "unlimited". Units are powers of 1024.
inline std::optional<uint64_t> parse_size_cap(std::string_view text) {
  text = trim(text);
  if (is_word(text, "unlimited")) return OP_UNLIMITED_SIZE;
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc()) return std::nullopt;
  text.remove_prefix(parsed.ptr - text.data());
  text = trim(text);

  const size_t unit = text.empty() ? text.npos : std::string_view("kmg").find(lower(text[0]));
  const size_t shift = unit == text.npos ? 0 : 10 * (unit + 1);
  if (shift != 0) text.remove_prefix(1);
  if (!text.empty() && !is_word(text, "b") && !(shift != 0 && is_word(text, "ib"))) {
    return std::nullopt;
  }
  if (number > UINT64_MAX >> shift || number << shift < kSmallestCap) return std::nullopt;
  return number << shift;
}

}  // namespace jitagent::setting_text
