#include "tools/attribute/code_map.h"

#include <cmath>
#include <map>
#include <numeric>

namespace jitagent::attribute {

CodeMap::CodeMap(std::vector<Residence> bodies, Limits limits)
    : bodies_(std::move(bodies)), limits_(limits) {
  std::erase_if(bodies_, [](const Residence& body) { return body.begin >= body.end; });
  std::stable_sort(bodies_.begin(), bodies_.end(),
                   [](const Residence& a, const Residence& b) { return a.load_ns < b.load_ns; });
  mark_overwritten();
  std::vector<Claim> claims;
  claims.reserve(bodies_.size());
  for (const Residence& body : bodies_) claims.push_back({body.begin, body.end, body.load_ns});
  history_ = AddressHistory(claims);
}

void CodeMap::mark_overwritten() {
  std::map<uint64_t, Residence*> intact_by_end;  // disjoint
  for (Residence& body : bodies_) {
    auto old = intact_by_end.upper_bound(body.begin);
    if (old != intact_by_end.end()) {
      const Residence& outer = *old->second;
      const bool inside = outer.begin <= body.begin && body.end <= outer.end &&
                          body.end - body.begin < outer.end - outer.begin;
      if (inside && body.nests && outer.nests && outer.unload_ns > body.load_ns) continue;
    }
    for (; old != intact_by_end.end() && old->second->begin < body.end;
         old = intact_by_end.erase(old)) {
      old->second->overwritten_ns = body.load_ns;
    }
    intact_by_end.emplace_hint(old, body.end, &body);
  }
}

//   A loaded     A unloaded                      B announced
//   |-- kLive: A --|-- kNone --|-- kLate: B --|-- kLive: B --
//                               <-- window -->
// Most runtimes report no unloads. A is then known to be dead once any part of it is overwritten,
// but keeps its other addresses unless a late load claims them: it may be a blob around stubs.
CodeMatch CodeMap::find_at(uint64_t address, uint64_t time_ns, Validity& validity) const {
  const auto [earlier, later] = history_.around_time(address, time_ns, validity);
  CodeMatch match;
  if (is_loaded(earlier, time_ns, validity)) {
    if (may_be_predecessors(earlier, address, time_ns, validity)) {
      return {CodeMatch::Kind::kAmbiguous};
    }
    match = {CodeMatch::Kind::kLive, &bodies_[earlier]};
  }
  const bool vacant =
      match.body == nullptr || validity.reached(time_ns, match.body->overwritten_ns);
  if (vacant && later != AddressHistory::kNone) {
    const uint64_t load_ns = bodies_[later].load_ns;
    if (validity.reached(time_ns, load_ns - std::min(load_ns, kLateLoadWindowNs))) {
      match = {CodeMatch::Kind::kLate, &bodies_[later]};
    }
  }
  if (match.body != nullptr && validity.reached(time_ns, limits_.torn_ns)) {
    match.kind = CodeMatch::Kind::kTorn;
  }
  if (match.body != nullptr && validity.reached(time_ns, limits_.trusted_until_ns)) {
    match.kind = CodeMatch::Kind::kUntrusted;
  }
  return match;
}

bool CodeMap::is_loaded(uint32_t index, uint64_t time_ns, Validity& validity) const {
  return index != AddressHistory::kNone &&
         !validity.reached(time_ns,
                           saturating_add(bodies_[index].unload_ns, limits_.uncertainty_ns));
}

bool CodeMap::may_be_predecessors(uint32_t index, uint64_t address, uint64_t time_ns,
                                  Validity& validity) const {
  const uint64_t surely_loaded_ns = saturating_add(bodies_[index].load_ns, limits_.uncertainty_ns);
  return !validity.reached(time_ns, surely_loaded_ns) &&
         is_loaded(history_.around_index(address, index).earlier, time_ns, validity);
}

std::vector<std::optional<uint8_t>> CodeMap::lifetime_shares(uint64_t end_ns) const {
  // Stubs are left out: they overlap without ever replacing each other.
  std::vector<uint32_t> order(bodies_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](uint32_t index) { return bodies_[index].nests; });
  std::sort(order.begin(), order.end(),
            [&](uint32_t a, uint32_t b) { return bodies_[a].begin < bodies_[b].begin; });
  const auto lifetime = [&](uint32_t index) {
    const uint64_t end = std::min(bodies_[index].end_of_life_ns(), end_ns);
    return static_cast<double>(end - std::min(end, bodies_[index].load_ns));
  };

  std::vector<std::optional<uint8_t>> shares(bodies_.size());
  for (size_t first = 0, last = 0; first < order.size(); first = last) {
    double combined = 0;
    for (uint64_t end = bodies_[order[first]].end;
         last < order.size() && bodies_[order[last]].begin < end; ++last) {
      end = std::max(end, bodies_[order[last]].end);
      combined += lifetime(order[last]);
    }
    if (last - first == 1 || combined == 0) continue;
    for (size_t i = first; i < last; ++i) {
      shares[order[i]] = std::lround(100 * lifetime(order[i]) / combined);
    }
  }
  return shares;
}

}  // namespace jitagent::attribute
