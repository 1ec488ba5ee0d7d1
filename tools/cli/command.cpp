#include "tools/cli/command.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "tools/base/error.h"

namespace jitagent::cli {

void parse_value(const std::string& text, std::string& target) {
  target = text;
}

void parse_value(const std::string& text, double& target) {
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, target);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(target) || target < 0) {
    throw UsageError(fmt::format("'{}' is not a number of 0 or more", text));
  }
}

uint64_t parse_unsigned(const std::string& text, uint64_t max) {
  const bool hex = text.starts_with("0x");
  const char* end = text.data() + text.size();
  uint64_t number = 0;
  const auto result = std::from_chars(text.data() + (hex ? 2 : 0), end, number, hex ? 16 : 10);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) {
    throw UsageError(fmt::format("'{}' is not a whole number of 0 or more", text));
  }
  if (result.ec != std::errc() || number > max) {
    throw UsageError(fmt::format("{} is more than {}", text, max));
  }
  return number;
}

Option& Syntax::flag(std::string names, bool& target, std::string help) {
  return custom(
      std::move(names), "", [&target](const std::string&) { target = true; }, std::move(help));
}

Option& Syntax::custom(std::string names, std::string placeholder, Option::Store store,
                       std::string help) {
  Option& option = options.emplace_back();
  option.names = std::move(names);
  option.placeholder = std::move(placeholder);
  option.help = std::move(help);
  option.store = std::move(store);
  return option;
}

}  // namespace jitagent::cli
