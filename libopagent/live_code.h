// Which code is alive, where its records are in the dump, and which addresses were freed when.
#pragma once

#include <span>

#include "libopagent/address_map.h"
#include "libopagent/perf_records.h"
#include "opagent.h"

namespace jitagent::opagent {

// The records of one body. They stay in the dump, so memory does not grow with the code's size.
struct StoredBody {
  uint64_t file_offset;
  uint32_t size;
  uint32_t code_size;
  uint64_t code_index;
  uint64_t code_pointer;
  uint64_t start_ns;
  uint64_t covered_end;  // of this code, or of the container that it was placed in
  union {
    // perf's format: after a fork the parent may retire the body, which overwrites these bytes.
    char head[perf_records::kRetiredHeadSize];
    // OProfile's format: the latest lines that came after the body.
    struct {
      uint64_t file_offset;
      uint64_t size;
    } late_lines;
  };
};

class LiveCode {
 public:
  using Entry = AddressMap<StoredBody>::Entry;

  StoredBody* find(uint64_t vma) const { return bodies_.find(vma); }

  // The function that op_write_debug_line_info means by these arguments, or null.
  Entry* find_for_lines(uint64_t code_pointer, std::span<const debug_line_info> lines) const;

  // Ends all code that starts in the range. Code that starts below it is a container, and stays.
  void evict(uint64_t vma, uint64_t size, uint64_t now_ns);

  // False when out of memory. Call evict() first.
  bool add(uint64_t vma, StoredBody body);

  void remove(uint64_t vma, uint64_t end_ns, uint64_t now_ns);

  // Says that any address may have had another owner until then.
  void forget_history_before(uint64_t now_ns) {
    known_since_ns_ = now_ns;
    freed_.clear();
  }

  // The earliest time, not before `wanted_ns`, since which the range has had no other owner.
  uint64_t free_since(uint64_t vma, uint64_t size, uint64_t wanted_ns, uint64_t now_ns) const;

  template <typename Visit>
  void for_each(Visit visit) const {
    bodies_.for_each(visit);
  }

 private:
  struct FreedRange {
    uint64_t begin;
    uint64_t end;
    uint64_t ended_ns;
    uint64_t reported_ns;
  };
  static constexpr size_t kFreedRangesKept = 16384;

  Entry* last_starting_in_or_below(uint64_t vma, uint64_t size) const;
  void remember_freed(const FreedRange& range);

  AddressMap<StoredBody> bodies_;
  AddressMap<uint64_t> vma_by_pointer_;  // only for code that was read elsewhere than it runs
  PodVector<FreedRange> freed_;          // in the order reported
  uint64_t known_since_ns_ = 0;
};

}  // namespace jitagent::opagent
