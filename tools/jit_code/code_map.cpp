#include "tools/jit_code/code_map.h"

#include <cmath>
#include <map>
#include <numeric>

namespace jitagent::jit_code {

using process::AddressHistory;
using process::Claim;
using process::saturating_add;

CodeMap::CodeMap(std::vector<Residence> residences, Limits limits)
    : residences_(std::move(residences)), limits_(limits) {
  std::erase_if(residences_, [](const Residence& stay) { return stay.begin >= stay.end; });
  std::stable_sort(residences_.begin(), residences_.end(),
                   [](const Residence& a, const Residence& b) { return a.load_ns < b.load_ns; });
  mark_overwritten();
  std::vector<Claim> claims;
  claims.reserve(residences_.size());
  for (const Residence& stay : residences_) claims.push_back({stay.begin, stay.end, stay.load_ns});
  history_ = AddressHistory(claims);
}

void CodeMap::mark_overwritten() {
  std::map<uint64_t, Residence*> intact_by_end;  // disjoint
  for (Residence& stay : residences_) {
    auto old = intact_by_end.upper_bound(stay.begin);
    if (old != intact_by_end.end()) {
      const Residence& outer = *old->second;
      const bool inside = outer.begin <= stay.begin && stay.end <= outer.end &&
                          stay.end - stay.begin < outer.end - outer.begin;
      if (inside && stay.nests() && outer.nests() && outer.unload_ns > stay.load_ns) continue;
    }
    for (; old != intact_by_end.end() && old->second->begin < stay.end;
         old = intact_by_end.erase(old)) {
      old->second->overwritten_ns = stay.load_ns;
    }
    intact_by_end.emplace_hint(old, stay.end, &stay);
  }
}

//   A loaded     A unloaded                      B announced
//   |-- kLive: A --|-- kNone --|-- kLate: B --|-- kLive: B --
//                               <-- window -->
// Most runtimes report no unloads. A is then known to be dead once any part of it is overwritten,
// but keeps its other addresses unless a late load claims them: it may be a blob around stubs.
CodeMatch CodeMap::find_at(uint64_t address, uint64_t time_ns, Validity& validity) const {
  if (!validity.reached(time_ns, limits_.began_ns)) return {};
  const auto [earlier, later] = history_.around_time(address, time_ns, validity);
  CodeMatch match;
  if (is_loaded(earlier, time_ns, validity)) {
    if (may_be_predecessors(earlier, address, time_ns, validity)) {
      return {CodeMatch::Kind::kAmbiguous};
    }
    match = {CodeMatch::Kind::kLive, &residences_[earlier]};
  }
  const bool vacant =
      match.residence == nullptr || validity.reached(time_ns, match.residence->overwritten_ns);
  if (vacant && later != AddressHistory::kNone) {
    const uint64_t load_ns = residences_[later].load_ns;
    if (validity.reached(time_ns, load_ns - std::min(load_ns, limits_.late_load_window_ns))) {
      match = {CodeMatch::Kind::kLate, &residences_[later]};
    }
  }
  if (match.residence != nullptr && validity.reached(time_ns, limits_.torn_ns)) {
    match.kind = CodeMatch::Kind::kTorn;
  }
  if (match.residence != nullptr && validity.reached(time_ns, limits_.trusted_until_ns)) {
    match.kind = CodeMatch::Kind::kUntrusted;
  }
  return match;
}

bool CodeMap::is_loaded(uint32_t index, uint64_t time_ns, Validity& validity) const {
  return index != AddressHistory::kNone &&
         !validity.reached(time_ns,
                           saturating_add(residences_[index].unload_ns, limits_.uncertainty_ns));
}

bool CodeMap::may_be_predecessors(uint32_t index, uint64_t address, uint64_t time_ns,
                                  Validity& validity) const {
  const uint64_t surely_loaded_ns =
      saturating_add(residences_[index].load_ns, limits_.uncertainty_ns);
  return !validity.reached(time_ns, surely_loaded_ns) &&
         is_loaded(history_.around_index(address, index).earlier, time_ns, validity);
}

std::vector<std::optional<uint8_t>> CodeMap::lifetime_shares(uint64_t end_ns) const {
  // Stubs are left out: they overlap without ever replacing each other.
  std::vector<uint32_t> order(residences_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](uint32_t index) { return residences_[index].nests(); });
  std::sort(order.begin(), order.end(),
            [&](uint32_t a, uint32_t b) { return residences_[a].begin < residences_[b].begin; });
  const auto lifetime = [&](uint32_t index) {
    const uint64_t end = std::min(residences_[index].end_of_life_ns(), end_ns);
    return static_cast<double>(end - std::min(end, residences_[index].load_ns));
  };

  std::vector<std::optional<uint8_t>> shares(residences_.size());
  for (size_t first = 0, last = 0; first < order.size(); first = last) {
    double combined = 0;
    for (uint64_t end = residences_[order[first]].end;
         last < order.size() && residences_[order[last]].begin < end; ++last) {
      end = std::max(end, residences_[order[last]].end);
      combined += lifetime(order[last]);
    }
    if (last - first == 1 || combined == 0) continue;
    for (size_t i = first; i < last; ++i) {
      shares[order[i]] = std::lround(100 * lifetime(order[i]) / combined);
    }
  }
  return shares;
}

}  // namespace jitagent::jit_code
