// Who claimed an address when. A claim takes over just the addresses that it covers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tools/process/validity.h"

namespace jitagent::process {

struct Claim {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t time_ns = 0;
};

// A segment tree over the claims' boundaries, so size and look-up time stay near n and log n
// however claims overlap: V8 covers its whole heap anew each time that grows.
class AddressHistory {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Indices of claims.
  struct Neighbours {
    uint32_t earlier = kNone;
    uint32_t later = kNone;
  };

  AddressHistory() = default;
  // The claims are in the order of time.
  explicit AddressHistory(std::span<const Claim> claims);

  // The last claim on the address up to this time, and the first after it.
  Neighbours around_time(uint64_t address, uint64_t time_ns, Validity& validity) const;
  // The last claim on the address with a lower index, and the first of the others.
  Neighbours around_index(uint64_t address, uint32_t index) const;

 private:
  size_t leaf_at(uint64_t boundary) const;
  template <typename Visit>
  void for_each_node(const Claim& claim, Visit visit) const;

  bool is_flat_ = false;  // claims overlap so little that the leaves alone can list them
  std::vector<uint64_t> times_;
  std::vector<uint64_t> boundaries_;
  std::vector<uint32_t> node_starts_;  // into node_claims_
  std::vector<uint32_t> node_claims_;  // ascending within each node
};

}  // namespace jitagent::process
