// The caller's buffer, filled with the number formats of DWARF.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace jitagent::opagent {

// Writes past the capacity are counted and dropped, so one check at the end is enough.
class TableBuffer {
 public:
  TableBuffer(void* data, size_t capacity)
      : data_(static_cast<uint8_t*>(data)), capacity_(capacity) {}

  size_t size() const { return size_; }
  bool overflowed() const { return size_ > capacity_; }

  template <typename Number>
  void put_at(size_t offset, Number value) {
    if (fits(offset, sizeof value)) std::memcpy(data_ + offset, &value, sizeof value);
  }

  template <typename Number>
  void put(Number value) {
    put_at(size_, value);
    size_ += sizeof value;
  }

  void byte(uint64_t value) { put(static_cast<uint8_t>(value)); }

  void uleb(uint64_t value) {
    for (; value >= 0x80; value >>= 7) byte(value | 0x80);
    byte(value);
  }

  void sleb(int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7) byte((value & 0x7f) | 0x80);
    byte(value & 0x7f);
  }

  // Appends bytes that were written earlier.
  void repeat(size_t offset, size_t length) {
    if (fits(size_, length)) std::memcpy(data_ + size_, data_ + offset, length);
    size_ += length;
  }

  void zero_up_to(size_t offset) {
    if (fits(size_, offset - size_)) std::memset(data_ + size_, 0, offset - size_);
    size_ = offset;
  }

 private:
  bool fits(size_t offset, size_t length) const {
    return offset <= capacity_ && length <= capacity_ - offset;
  }

  uint8_t* data_;
  size_t capacity_;
  size_t size_ = 0;
};

}  // namespace jitagent::opagent
