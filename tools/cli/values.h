// Numbers as people type them. Each function throws a UsageError that says what was expected.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace jitagent::cli {

// Decimal, or hexadecimal after 0x.
uint64_t parse_whole_number(std::string_view text, uint64_t max);

// "30", "30s", "500ms", "1.5m", "1h30m". A number alone is seconds.
double parse_seconds(std::string_view text);

// What "max" gives. The caller lowers it to the kernel's limit.
inline constexpr uint32_t kMaxFrequency = std::numeric_limits<uint32_t>::max();

// "999", "999Hz", "1k", "2.5kHz", "max"
uint32_t parse_frequency(std::string_view text);

// "5" and "5%" both give 5.
double parse_percent(std::string_view text);

}  // namespace jitagent::cli
