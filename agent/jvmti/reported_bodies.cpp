#include "agent/jvmti/reported_bodies.h"

#include <utility>

namespace jitagent::jvmti {

ReportedBodies::Position ReportedBodies::first_above(uint64_t vma) {
  const auto fits = [&](Position above) {
    return (above == bodies_.end() || above->first > vma) &&
           (above == bodies_.begin() || std::prev(above)->first <= vma);
  };
  if (fits(recent_[0])) return recent_[0];
  std::swap(recent_[0], recent_[1]);
  if (!fits(recent_[0])) recent_[0] = bodies_.upper_bound(vma);
  return recent_[0];
}

const Body* ReportedBodies::find(uint64_t vma) {
  auto at = first_above(vma);
  return at != bodies_.begin() && (--at)->first == vma ? &at->second : nullptr;
}

void ReportedBodies::put(uint64_t vma, const Body& body) {
  bodies_.insert_or_assign(first_above(vma), vma, body);
}

void ReportedBodies::erase(uint64_t vma) {
  if (find(vma) == nullptr) return;
  const auto above = first_above(vma);
  if (recent_[1] == std::prev(above)) recent_[1] = above;
  bodies_.erase(std::prev(above));
}

void ReportedBodies::clear() {
  bodies_.clear();
  recent_.fill(bodies_.end());
}

}  // namespace jitagent::jvmti
