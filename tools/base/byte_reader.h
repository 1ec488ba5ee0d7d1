// The one cursor through which untrusted bytes are read.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace jitagent {

using Bytes = std::span<const uint8_t>;

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename Integer>
constexpr Integer byte_swap(Integer value) {
  static_assert(std::is_integral_v<Integer>);
  if constexpr (sizeof value == 2) return static_cast<Integer>(__builtin_bswap16(value));
  if constexpr (sizeof value == 4) return static_cast<Integer>(__builtin_bswap32(value));
  if constexpr (sizeof value == 8) return static_cast<Integer>(__builtin_bswap64(value));
  return value;
}

// Reading past the end throws an Error that names the file and the offset. The reader is cheap to
// copy, and owns neither the bytes nor the path.
class ByteReader {
 public:
  ByteReader() = default;
  // `file_offset` is where in the file the bytes start. `swapped`: they are in the other order.
  explicit ByteReader(Bytes bytes, std::string_view path = {}, uint64_t file_offset = 0,
                      bool swapped = false)
      : rest_(bytes), path_(path), end_offset_(file_offset + bytes.size()), swapped_(swapped) {}

  size_t remaining() const { return rest_.size(); }
  bool at_end() const { return rest_.empty(); }
  Bytes rest() const { return rest_; }
  uint64_t file_offset() const { return end_offset_ - rest_.size(); }
  std::string_view path() const { return path_; }
  bool swapped() const { return swapped_; }
  void set_swapped(bool swapped) { swapped_ = swapped; }

  template <typename Integer>
  Integer read() {
    Integer value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return swapped_ ? byte_swap(value) : value;
  }
  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  uint64_t uleb128() { return !at_end() && rest_[0] < 0x80 ? u8() : long_uleb128(); }
  int64_t sleb128();

  Bytes bytes(uint64_t size) {
    if (size > rest_.size()) fail_short(size);
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  void skip(uint64_t size) { bytes(size); }
  std::string_view text(uint64_t size) { return as_text(bytes(size)); }
  // Text up to a NUL, which is consumed too.
  std::string_view c_string();

  // Consumes `size` bytes, and returns a reader confined to them.
  ByteReader slice(uint64_t size) {
    const uint64_t start = file_offset();
    return ByteReader(bytes(size), path_, start, swapped_);
  }

  // Returns a count from the file once that many items of at least `item_size` bytes are known to
  // fit in what remains. It is then safe to allocate for.
  size_t checked_count(uint64_t count, size_t item_size, std::string_view items) const;

  // Throws an Error at the current offset.
  [[noreturn]] void fail(std::string_view cause, const std::string& cure = {}) const;

 private:
  uint64_t long_uleb128();
  [[noreturn]] void fail_short(uint64_t wanted) const;

  Bytes rest_;
  std::string_view path_;
  uint64_t end_offset_ = 0;
  bool swapped_ = false;
};

}  // namespace jitagent
