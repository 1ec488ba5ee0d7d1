#pragma once

#include <algorithm>
#include <cstdint>

namespace jitagent::process {

inline constexpr uint64_t kNever = UINT64_MAX;

constexpr uint64_t saturating_add(uint64_t a, uint64_t b) {
  return a + std::min(b, ~a);
}

// The time for which a look-up's answer holds. A look-up compares times only through reached(), so
// its answer can be cached for exactly as long as it is right.
struct Validity {
  bool contains(uint64_t time_ns) const { return from_ns <= time_ns && time_ns <= to_ns; }

  bool reached(uint64_t time_ns, uint64_t boundary_ns) {
    if (time_ns >= boundary_ns) {
      from_ns = std::max(from_ns, boundary_ns);
      return true;
    }
    to_ns = std::min(to_ns, boundary_ns - 1);
    return false;
  }

  Validity overlap_with(const Validity& other) const {
    return {std::max(from_ns, other.from_ns), std::min(to_ns, other.to_ns)};
  }

  uint64_t from_ns = 0;
  uint64_t to_ns = kNever;  // inclusive
};

}  // namespace jitagent::process
