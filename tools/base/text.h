// Text: taking it apart, writing numbers for people, and making any bytes safe to show.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jitagent {

using Strings = std::vector<std::string>;

// The pieces between any of the `separators`, without the empty ones.
Strings split(std::string_view text, std::string_view separators);
// Empty pieces are left out.
std::string join(const Strings& pieces, std::string_view separator);
inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
// Without white space at either end.
std::string_view trimmed(std::string_view text);
// Changes only ASCII letters.
std::string lower_case(std::string_view text);
// The number that `text` starts with, after white space.
std::optional<int64_t> leading_number(std::string_view text);

// Names from a profiled program can hold any bytes. The next three keep them mere text.

// For terminals and line-based formats: control characters (line breaks and tabs too), marks that
// reorder text and bytes that are not UTF-8 become \xNN or \uNNNN.
std::string printable(std::string_view text);

// For JSON and protocol buffers: each byte that is not part of a UTF-8 character becomes U+FFFD.
std::string valid_utf8(std::string_view text);
bool is_valid_utf8(std::string_view text);

// What follows a path's last slash.
inline std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// "00ff1a"
std::string to_hex(std::span<const uint8_t> bytes);

// "1,234,567"
std::string with_commas(uint64_t number);
// "1 sample", "1,234 samples"
std::string counted(uint64_t count, std::string_view noun);
// "512 B", "41.3 MiB"
std::string human_size(uint64_t bytes);

}  // namespace jitagent
