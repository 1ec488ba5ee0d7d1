// The bodies of code that are in the dump and still alive, by address. Not thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <map>

namespace jitagent::jvmti {

struct Body {
  uint64_t end;
  uint64_t identity;  // a method's id, or the hash of a stub's name
  bool is_stub;
  uint64_t lines_hash = 0;
  uint64_t replayed_ns = 0;  // 0: it came with a live event
};

class ReportedBodies {
 public:
  ReportedBodies() = default;
  ReportedBodies(const ReportedBodies&) = delete;
  ReportedBodies& operator=(const ReportedBodies&) = delete;

  const Body* find(uint64_t vma);
  void put(uint64_t vma, const Body& body);
  void erase(uint64_t vma);
  void clear();

  // Calls visit(vma, body) in address order. `visit` may erase the body that it is given.
  template <typename Visit>
  void for_each_overlapping(uint64_t vma, uint64_t end, Visit visit) {
    auto next = first_above(vma);
    if (next != bodies_.begin() && std::prev(next)->second.end > vma) --next;
    while (next != bodies_.end() && next->first < end) {
      const auto [address, body] = *next++;
      visit(address, body);
    }
  }

 private:
  using Position = std::map<uint64_t, Body>::iterator;

  Position first_above(uint64_t vma);

  std::map<uint64_t, Body> bodies_;
  // New code mostly lands right after the last code of its heap, and the CPU's caches are cold by
  // then. So the latest answers of first_above() are tried before a search.
  std::array<Position, 2> recent_ = {bodies_.end(), bodies_.end()};
};

}  // namespace jitagent::jvmti
