// Reads each exported format back, as another program would. A malformed file throws.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace jitagent::test {

std::string gunzip(std::string_view packed);
std::string from_base64(std::string_view text);

// Samples by "thread;root:line;...;leaf:line", with "+" before an inlined function.
using StackCounts = std::map<std::string, uint64_t>;

StackCounts read_firefox(const std::string& json);

struct PageRecording {
  StackCounts counts;
  std::vector<std::string> frames;  // "name/kind/tier"
  std::vector<uint64_t> times_ms;
  std::vector<uint64_t> periods;  // empty if they are even
  uint64_t waiting = 0;
};
std::vector<PageRecording> read_page_recordings(const std::string& html);
std::string page_json(const std::string& html);
StackCounts read_page(const std::string& html);

struct Pprof {
  StackCounts counts;
  std::vector<std::string> sample_types;  // "cpu/nanoseconds"
  std::string default_sample_type;
  std::vector<std::string> mappings;  // their file names
  std::vector<std::string> comments;
  std::map<std::string, uint64_t> states;  // samples by their label
  uint64_t total_period = 0;
};
Pprof read_pprof(const std::string& packed);

// The value at a JSON pointer such as "/threads/0/pid", as JSON; empty if there is none.
std::string json_at(const std::string& json, const std::string& pointer);

}  // namespace jitagent::test
