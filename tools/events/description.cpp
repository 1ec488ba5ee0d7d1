#include "tools/events/description.h"

namespace jitagent::events {

std::string name_without_pmu(std::string_view event_name) {
  const size_t first = event_name.find('/');
  const size_t last = event_name.rfind('/');
  if (first == last) return "";
  std::string terms(event_name.substr(first + 1, last - first - 1));
  const std::string_view modifiers = event_name.substr(last + 1);
  if (modifiers.empty()) return terms;
  return terms + (modifiers.starts_with(':') ? "" : ":") + std::string(modifiers);
}

// The formula is documented with struct perf_event_mmap_page.
uint64_t CounterConversion::to_ns(uint64_t counter) const {
  const uint64_t cycles = time_cycles + ((counter - time_cycles) & time_mask);
  const uint64_t low_part = cycles & ((uint64_t{1} << time_shift) - 1);
  return time_zero + (cycles >> time_shift) * time_mult + (low_part * time_mult >> time_shift);
}

}  // namespace jitagent::events
