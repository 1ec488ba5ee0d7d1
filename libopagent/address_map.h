// An ordered map from addresses to plain values that needs no C++ runtime. It is a sorted array of
// small sorted pages, so a look-up is two binary searches and an insertion rarely allocates.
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
  ~AddressMap() {
    for (const PageRef& ref : pages_) free(ref.page);
  }

  size_t size() const { return size_; }

  // The entry with the highest address not above `address`, or null. Valid until the next change.
  Entry* at_or_below(uint64_t address) const {
    if (pages_.empty()) return nullptr;
    Page& page = *pages_[page_for(address)].page;
    Entry* above = page.first_above(address);
    return above == page.entries ? nullptr : above - 1;
  }

  Value* find(uint64_t address) const {
    Entry* entry = at_or_below(address);
    return entry != nullptr && entry->address == address ? &entry->value : nullptr;
  }

  // Adds or replaces an entry. False when out of memory.
  bool put(uint64_t address, const Value& value) {
    if (pages_.empty() && !add_page(0, address)) return false;
    size_t index = page_for(address);
    Page* page = pages_[index].page;
    size_t slot = page->first_above(address) - page->entries;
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
    pages_[index].lowest = page->entries[0].address;
    return true;
  }

  void erase(uint64_t address) {
    if (find(address) == nullptr) return;
    const size_t index = page_for(address);
    Page* page = pages_[index].page;
    Entry* above = page->first_above(address);
    std::copy(above, page->end(), above - 1);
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
    Entry* first_above(uint64_t address) {
      return std::partition_point(entries, end(),
                                  [&](const Entry& entry) { return entry.address <= address; });
    }
  };

  struct PageRef {
    uint64_t lowest;
    Page* page;
  };

  size_t page_for(uint64_t address) const {
    if (address >= pages_.back().lowest) return pages_.size() - 1;
    const PageRef* above =
        std::partition_point(pages_.begin() + 1, pages_.end(),
                             [&](const PageRef& ref) { return ref.lowest <= address; });
    return above - pages_.begin() - 1;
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
};

}  // namespace jitagent::opagent
