#include "tools/process/address_history.h"

#include <numeric>

#include "tools/base/search.h"

namespace jitagent::process {

size_t AddressHistory::leaf_at(uint64_t boundary) const {
  return boundaries_.size() + count_up_to(boundaries_, boundary) - 1;
}

// With n boundaries, node n + i holds the addresses from boundary i to the next, and node k those
// of nodes 2k and 2k + 1.
template <typename Visit>
void AddressHistory::for_each_node(const Claim& claim, Visit visit) const {
  size_t low = leaf_at(claim.begin);
  size_t high = leaf_at(claim.end);
  while (is_flat_ && low < high) visit(low++);
  for (; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) visit(low++);
    if (high % 2 == 1) visit(--high);
  }
}

AddressHistory::AddressHistory(std::span<const Claim> claims) {
  for (const Claim& claim : claims) {
    times_.push_back(claim.time_ns);
    boundaries_.insert(boundaries_.end(), {claim.begin, claim.end});
  }
  std::sort(boundaries_.begin(), boundaries_.end());
  boundaries_.erase(std::unique(boundaries_.begin(), boundaries_.end()), boundaries_.end());

  size_t leaves_covered = 0;
  for (const Claim& claim : claims) leaves_covered += leaf_at(claim.end) - leaf_at(claim.begin);
  is_flat_ = leaves_covered <= 16 * claims.size();

  node_starts_.assign(2 * boundaries_.size() + 1, 0);
  for (const Claim& claim : claims)
    for_each_node(claim, [&](size_t node) { ++node_starts_[node]; });
  std::partial_sum(node_starts_.begin(), node_starts_.end(), node_starts_.begin());
  node_claims_.resize(node_starts_.back());
  for (auto index = static_cast<uint32_t>(claims.size()); index-- > 0;) {
    for_each_node(claims[index], [&](size_t node) { node_claims_[--node_starts_[node]] = index; });
  }
}

AddressHistory::Neighbours AddressHistory::around_time(uint64_t address, uint64_t time_ns,
                                                       Validity& validity) const {
  if (times_.empty() || address < boundaries_.front() || address >= boundaries_.back()) return {};
  const size_t first_later = count_up_to(times_, time_ns);
  const Neighbours found = around_index(address, static_cast<uint32_t>(first_later));
  if (found.earlier != kNone) validity.reached(time_ns, times_[found.earlier]);
  if (found.later != kNone) validity.reached(time_ns, times_[found.later]);
  return found;
}

AddressHistory::Neighbours AddressHistory::around_index(uint64_t address, uint32_t index) const {
  Neighbours found;
  const size_t before = count_up_to(boundaries_, address);
  if (before == 0 || before == boundaries_.size()) return found;
  for (size_t node = boundaries_.size() + before - 1; node > 0; node = is_flat_ ? 0 : node / 2) {
    const uint32_t* first = node_claims_.data() + node_starts_[node];
    const uint32_t* last = node_claims_.data() + node_starts_[node + 1];
    const uint32_t* split = std::lower_bound(first, last, index);
    if (split != last) found.later = std::min(found.later, *split);
    if (split != first && (found.earlier == kNone || split[-1] > found.earlier)) {
      found.earlier = split[-1];
    }
  }
  return found;
}

}  // namespace jitagent::process
