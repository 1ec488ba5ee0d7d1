// Containers for a library that has no C++ runtime: std::vector can only report failure by
// throwing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace jitagent::opagent {

// A growable array. A failed allocation drops the addition and sets failed() until clear(), so an
// encoder checks once, at its end.
template <typename T>
class PodVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  constexpr PodVector() = default;
  PodVector(const PodVector&) = delete;
  PodVector& operator=(const PodVector&) = delete;
  ~PodVector() { free(items_); }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool failed() const { return failed_; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  T& operator[](size_t index) const { return items_[index]; }
  T& back() const { return items_[size_ - 1]; }

  // Adds `count` uninitialised items and returns the first, or null.
  T* extend(size_t count) {
    if (count > capacity_ - size_ && !grow(count)) return nullptr;
    size_ += count;
    return end() - count;
  }

  bool push_back(const T& item) {
    T* slot = extend(1);
    if (slot != nullptr) *slot = item;
    return slot != nullptr;
  }

  bool insert(size_t index, const T& item) {
    if (extend(1) == nullptr) return false;
    std::copy_backward(begin() + index, end() - 1, end());
    items_[index] = item;
    return true;
  }

  void erase(size_t index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    --size_;
  }

  void reserve(size_t extra) {
    if (extra > capacity_ - size_) grow(extra);
  }

  void truncate(size_t size) { size_ = size; }

  // Keeps an ordinary capacity for the next use, but not that of one huge function.
  void clear() {
    constexpr size_t kKeptBytes = 256 << 10;
    if (capacity_ * sizeof(T) > kKeptBytes) {
      free(items_);
      items_ = nullptr;
      capacity_ = 0;
    }
    size_ = 0;
    failed_ = false;
  }

 private:
  [[gnu::noinline]] bool grow(size_t extra) {
    const size_t capacity = std::max({size_ + extra, 2 * capacity_, size_t{16}});
    void* items = reallocarray(items_, capacity, sizeof(T));
    if (items == nullptr) {
      failed_ = true;
      return false;
    }
    items_ = static_cast<T*>(items);
    capacity_ = capacity;
    return true;
  }

  T* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  bool failed_ = false;
};

inline constexpr size_t kLongestLeb128 = 10;

// Returns the end of what it wrote.
inline char* write_leb128(char* to, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

// The bytes of records being encoded.
class ByteBuffer : public PodVector<char> {
 public:
  std::string_view view() const { return {begin(), size()}; }

  void put_bytes(std::string_view bytes) {
    if (bytes.empty()) return;
    if (char* to = extend(bytes.size())) memcpy(to, bytes.data(), bytes.size());
  }

  void insert_bytes(size_t offset, std::string_view bytes) {
    if (extend(bytes.size()) == nullptr) return;
    std::copy_backward(begin() + offset, end() - bytes.size(), end());
    std::copy(bytes.begin(), bytes.end(), begin() + offset);
  }

  template <typename Fields>
  void put(const Fields& fields) {
    static_assert(std::has_unique_object_representations_v<Fields>);
    put_bytes({reinterpret_cast<const char*>(&fields), sizeof fields});
  }

  // Replaces fields that were put earlier.
  template <typename Fields>
  void patch(size_t offset, const Fields& fields) {
    if (!failed()) memcpy(begin() + offset, &fields, sizeof fields);
  }

  void put_c_string(const char* text) { put_bytes({text, strlen(text) + 1}); }

  void put_zeros(size_t count) {
    if (count == 0) return;
    if (char* to = extend(count)) memset(to, 0, count);
  }

  // Its length, then its bytes.
  void put_text(std::string_view text) {
    put_leb128(text.size());
    put_bytes(text);
  }

  void put_leb128(uint64_t value) {
    if (char* to = extend(kLongestLeb128)) truncate(write_leb128(to, value) - begin());
  }
};

template <typename Fields>
Fields read_unaligned(const char* bytes) {
  Fields fields;
  memcpy(&fields, bytes, sizeof fields);
  return fields;
}

constexpr uint64_t padding_to_8(uint64_t size) {
  return -size % 8;
}

}  // namespace jitagent::opagent
