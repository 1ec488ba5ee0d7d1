#include "libopagent/live_code.h"

namespace jitagent::opagent {

LiveCode::Entry* LiveCode::find_for_lines(uint64_t code_pointer,
                                          std::span<const debug_line_info> lines) const {
  // A VM may pass one staging buffer, or null, for many functions: the lines tell which it means.
  for (const debug_line_info& line : lines) {
    Entry* entry = bodies_.at_or_below(line.vma);
    if (entry != nullptr &&
        (entry->value.code_pointer == code_pointer || entry->address == code_pointer) &&
        line.vma - entry->address < entry->value.code_size) {
      return entry;
    }
  }
  const uint64_t* copied_to = vma_by_pointer_.find(code_pointer);
  const uint64_t vma = copied_to != nullptr ? *copied_to : code_pointer;
  Entry* entry = bodies_.at_or_below(vma);
  return entry != nullptr && entry->address == vma ? entry : nullptr;
}

LiveCode::Entry* LiveCode::last_starting_in_or_below(uint64_t vma, uint64_t size) const {
  return bodies_.at_or_below(size == 0 ? vma : vma + size - 1);
}

void LiveCode::evict(uint64_t vma, uint64_t size, uint64_t now_ns) {
  while (const Entry* entry = last_starting_in_or_below(vma, size)) {
    if (entry->address < vma) break;
    remove(entry->address, now_ns, now_ns);
  }
}

bool LiveCode::add(uint64_t vma, StoredBody body) {
  const Entry* below = bodies_.at_or_below(vma);
  body.covered_end =
      std::max(vma + body.code_size, below != nullptr ? below->value.covered_end : 0);
  if (!bodies_.put(vma, body)) return false;
  if (body.code_pointer != vma) return vma_by_pointer_.put(body.code_pointer, vma);
  vma_by_pointer_.erase(vma);
  return true;
}

void LiveCode::remove(uint64_t vma, uint64_t end_ns, uint64_t now_ns) {
  const StoredBody& body = *bodies_.find(vma);
  const uint64_t* copied_to = vma_by_pointer_.find(body.code_pointer);
  if (copied_to != nullptr && *copied_to == vma) vma_by_pointer_.erase(body.code_pointer);
  remember_freed({vma, vma + body.code_size, end_ns, now_ns});
  bodies_.erase(vma);
}

void LiveCode::remember_freed(const FreedRange& range) {
  if (freed_.size() == kFreedRangesKept) {
    constexpr size_t kDropped = kFreedRangesKept / 2;
    known_since_ns_ = std::max(known_since_ns_, freed_[kDropped - 1].reported_ns);
    std::copy(freed_.begin() + kDropped, freed_.end(), freed_.begin());
    freed_.truncate(kFreedRangesKept - kDropped);
  }
  if (!freed_.push_back(range)) known_since_ns_ = range.reported_ns;
}

uint64_t LiveCode::free_since(uint64_t vma, uint64_t size, uint64_t wanted_ns,
                              uint64_t now_ns) const {
  const Entry* owner = last_starting_in_or_below(vma, size);
  if (owner != nullptr && owner->value.covered_end > vma) return now_ns;

  uint64_t since_ns = std::min(std::max(wanted_ns, known_since_ns_), now_ns);
  for (size_t i = freed_.size(); i-- > 0 && freed_[i].reported_ns > since_ns;) {
    const FreedRange& freed = freed_[i];
    if (freed.begin < vma + size && vma < freed.end) since_ns = std::max(since_ns, freed.ended_ns);
  }
  return since_ns;
}

}  // namespace jitagent::opagent
