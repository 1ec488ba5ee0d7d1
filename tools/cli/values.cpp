#include "tools/cli/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <string>

#include "tools/base/error.h"

namespace jitagent::cli {
namespace {

struct Suffix {
  std::string_view text;
  double factor;
};

constexpr Suffix kTimeSuffixes[] = {
    {"", 1},         {"us", 1e-6},   {"ms", 1e-3},   {"s", 1},        {"sec", 1},   {"secs", 1},
    {"second", 1},   {"seconds", 1}, {"m", 60},      {"min", 60},     {"mins", 60}, {"minute", 60},
    {"minutes", 60}, {"h", 3600},    {"hour", 3600}, {"hours", 3600},
};
constexpr Suffix kFrequencySuffixes[] = {{"", 1}, {"hz", 1}, {"k", 1000}, {"khz", 1000}};
constexpr Suffix kPercentSuffixes[] = {{"", 1}, {"%", 1}};

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

// "1,500" is one and a half in much of the world and 1500 in the rest, so we do not guess.
[[noreturn]] void reject(std::string_view text, std::string_view expected) {
  if (text.find(',') != std::string_view::npos) {
    throw UsageError(fmt::format(
        "'{}' has a comma; write decimals with a point, and thousands with no separator", text));
  }
  throw UsageError(fmt::format("'{}' is not {}", text, expected));
}

// Takes a number of 0 or more and its suffix off the front of `rest`.
std::optional<double> take_quantity(std::string_view& rest, std::span<const Suffix> suffixes) {
  double number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error != std::errc() || number < 0) return std::nullopt;
  rest.remove_prefix(end - rest.data());
  const size_t length = std::min(rest.find_first_of("0123456789."), rest.size());
  const std::string word = in_lower_case(without_spaces(rest.substr(0, length)));
  rest.remove_prefix(length);
  if (word.empty() && !rest.empty()) return std::nullopt;
  for (const Suffix& suffix : suffixes) {
    if (suffix.text == word && std::isfinite(number * suffix.factor)) return number * suffix.factor;
  }
  return std::nullopt;
}

std::optional<double> single_quantity(std::string_view text, std::span<const Suffix> suffixes) {
  text = without_spaces(text);
  const std::optional<double> quantity = take_quantity(text, suffixes);
  return text.empty() ? quantity : std::nullopt;
}

}  // namespace

uint64_t parse_whole_number(std::string_view text, uint64_t max) {
  const std::string_view digits = without_spaces(text);
  const bool hex = digits.starts_with("0x");
  const char* end = digits.data() + digits.size();
  uint64_t number = 0;
  const auto result = std::from_chars(digits.data() + (hex ? 2 : 0), end, number, hex ? 16 : 10);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) {
    throw UsageError(fmt::format("'{}' is not a whole number of 0 or more", text));
  }
  if (result.ec != std::errc() || number > max) {
    throw UsageError(fmt::format("{} is more than {}", text, max));
  }
  return number;
}

double parse_seconds(std::string_view text) {
  if (const std::optional<double> seconds = single_quantity(text, kTimeSuffixes)) return *seconds;
  // In a sum such as 1m30s, every part has a unit.
  const auto units = std::span(kTimeSuffixes).subspan(1);
  std::string_view rest = without_spaces(text);
  double seconds = 0;
  do {
    const std::optional<double> part = take_quantity(rest, units);
    if (!part) reject(text, "a time, such as 30, 30s, 500ms or 1m30s");
    seconds += *part;
  } while (!rest.empty());
  return seconds;
}

uint32_t parse_frequency(std::string_view text) {
  if (in_lower_case(without_spaces(text)) == "max") return kMaxFrequency;
  if (text.starts_with("0x")) return static_cast<uint32_t>(parse_whole_number(text, kMaxFrequency));
  const std::optional<double> hertz = single_quantity(text, kFrequencySuffixes);
  if (!hertz || *hertz > kMaxFrequency || std::abs(*hertz - std::round(*hertz)) > 1e-6) {
    reject(text, "a whole number of samples a second, such as 99, 1k or max");
  }
  return static_cast<uint32_t>(std::llround(*hertz));
}

double parse_percent(std::string_view text) {
  const std::optional<double> percent = single_quantity(text, kPercentSuffixes);
  if (!percent) reject(text, "a percentage, such as 5 or 0.5%");
  return *percent;
}

}  // namespace jitagent::cli
