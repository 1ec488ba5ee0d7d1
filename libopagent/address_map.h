// An ordered map from addresses to plain values that needs no C++ runtime. It is a sorted array of
// small sorted pages, so an insertion rarely allocates. Code mostly lands right after the last code
// of its heap, and the CPU's caches are cold by then, so two recent places are tried before a
// search. Look-ups change those, so they too need the owner's lock.
#pragma once

#include "libopagent/pod_vector.h"

namespace jitagent::opagent {

template <typename Value>
class AddressMap {
 public:
  struct Entry {
    uint64_t address;
    Value value;
  };

  AddressMap() = default;
  AddressMap(const AddressMap&) = delete;
  AddressMap& operator=(const AddressMap&) = delete;
  ~AddressMap() { clear(); }

  void clear() {
    for (const PageRef& ref : pages_) free(ref.page);
    pages_.clear();
    size_ = 0;
  }

  size_t size() const { return size_; }

  // The entry with the highest address not above `address`, or null. Valid until the next change.
  Entry* at_or_below(uint64_t address) const {
    if (pages_.empty()) return nullptr;
    const auto [index, slot] = place_above(address);
    return slot == 0 ? nullptr : &pages_[index].page->entries[slot - 1];
  }

  // The entry with the lowest address above `address`, or null.
  Entry* above(uint64_t address) const {
    if (pages_.empty()) return nullptr;
    const auto [index, slot] = place_above(address);
    if (slot < pages_[index].page->count) return &pages_[index].page->entries[slot];
    return index + 1 < pages_.size() ? pages_[index + 1].page->entries : nullptr;
  }

  Value* find(uint64_t address) const {
    Entry* entry = at_or_below(address);
    return entry != nullptr && entry->address == address ? &entry->value : nullptr;
  }

  // Adds or replaces an entry. False when out of memory.
  bool put(uint64_t address, const Value& value) {
    if (pages_.empty() && !add_page(0, address)) return false;
    auto [index, slot] = place_above(address);
    Page* page = pages_[index].page;
    if (slot > 0 && page->entries[slot - 1].address == address) {
      page->entries[slot - 1].value = value;
      return true;
    }
    if (page->count == kPageEntries) {
      // Code mostly arrives in ascending order: then the last page stays full.
      const bool appending = slot == kPageEntries && index + 1 == pages_.size();
      const size_t kept = appending ? kPageEntries : kPageEntries / 2;
      if (!add_page(index + 1, appending ? address : page->entries[kept].address)) return false;
      Page* upper = pages_[index + 1].page;
      std::copy(page->entries + kept, page->end(), upper->entries);
      upper->count = kPageEntries - kept;
      page->count = kept;
      if (slot >= kept) {
        slot -= kept;
        page = upper;
        ++index;
      }
    }
    std::copy_backward(page->entries + slot, page->end(), page->end() + 1);
    page->entries[slot] = {address, value};
    ++page->count;
    ++size_;
    if (slot == 0) pages_[index].lowest = address;
    recent_[0] = {index, slot + 1};
    return true;
  }

  void erase(uint64_t address) {
    if (find(address) == nullptr) return;
    const auto [index, slot] = place_above(address);
    Page* page = pages_[index].page;
    std::copy(page->entries + slot, page->end(), page->entries + slot - 1);
    --page->count;
    --size_;
    if (page->count == 0) return remove_page(index);
    pages_[index].lowest = page->entries[0].address;
    merge_if_sparse(index);
    if (index > 0) merge_if_sparse(index - 1);
  }

  // Visits the entries in address order. `visit` may change values but not the map.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const PageRef& ref : pages_) std::for_each(ref.page->entries, ref.page->end(), visit);
  }

 private:
  static constexpr size_t kPageEntries = 32;

  struct Page {
    size_t count;
    Entry entries[kPageEntries];

    Entry* end() { return entries + count; }
  };

  struct PageRef {
    uint64_t lowest;
    Page* page;
  };

  // Just after the last entry that is not above some address. The slot is 0 only if there is none.
  struct Place {
    size_t index;
    size_t slot;
  };

  Place place_above(uint64_t address) const {
    if (is_place_above(recent_[0], address)) return recent_[0];
    return other_place_above(address);
  }

  bool is_place_above(Place place, uint64_t address) const {
    if (place.index >= pages_.size() || place.slot == 0) return false;
    const Page& page = *pages_[place.index].page;
    if (place.slot > page.count || page.entries[place.slot - 1].address > address) return false;
    if (place.slot < page.count) return address < page.entries[place.slot].address;
    return place.index + 1 == pages_.size() || address < pages_[place.index + 1].lowest;
  }

  [[gnu::noinline]] Place other_place_above(uint64_t address) const {
    std::swap(recent_[0], recent_[1]);
    if (is_place_above(recent_[0], address)) return recent_[0];
    const PageRef* next =
        std::partition_point(pages_.begin() + 1, pages_.end(),
                             [&](const PageRef& ref) { return ref.lowest <= address; });
    Page& page = *next[-1].page;
    // Counting loads all entries at once, where a binary search would wait for each in turn.
    const size_t slot = std::count_if(page.entries, page.end(),
                                      [&](const Entry& entry) { return entry.address <= address; });
    return recent_[0] = {static_cast<size_t>(next - pages_.begin() - 1), slot};
  }

  bool add_page(size_t index, uint64_t lowest) {
    auto* page = static_cast<Page*>(malloc(sizeof(Page)));
    if (page == nullptr || !pages_.insert(index, {lowest, page})) {
      free(page);
      return false;
    }
    page->count = 0;
    return true;
  }

  void remove_page(size_t index) {
    free(pages_[index].page);
    pages_.erase(index);
  }

  // Keeps memory in proportion to the entries, however they are erased.
  void merge_if_sparse(size_t index) {
    if (index + 1 >= pages_.size()) return;
    Page& lower = *pages_[index].page;
    Page& upper = *pages_[index + 1].page;
    if (lower.count + upper.count > kPageEntries / 2) return;
    std::copy(upper.entries, upper.end(), lower.end());
    lower.count += upper.count;
    remove_page(index + 1);
  }

  PodVector<PageRef> pages_;
  size_t size_ = 0;
  mutable Place recent_[2] = {};  // the latest first; either may be out of date
};

}  // namespace jitagent::opagent
