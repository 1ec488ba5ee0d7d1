// The one way in which the agent reads bytes that it did not write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace jitagent::clr {

using Bytes = std::span<const uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Reads little-endian fields. After a read past the end, ok() is false and all reads give zero.
class Cursor {
 public:
  explicit Cursor(Bytes bytes, uint64_t offset = 0) : rest_(bytes) { skip(offset); }

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }
  size_t remaining() const { return rest_.size(); }

  void fail() {
    ok_ = false;
    rest_ = {};
  }

  Bytes bytes(uint64_t size) {
    if (size > rest_.size()) {
      fail();
      return {};
    }
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }
  void skip(uint64_t size) { bytes(size); }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    const Bytes field = bytes(size);
    for (size_t i = 0; i < field.size(); ++i) value |= uint64_t{field[i]} << (8 * i);
    return value;
  }
  uint8_t u8() { return static_cast<uint8_t>(number(1)); }
  uint16_t u16() { return static_cast<uint16_t>(number(2)); }
  uint32_t u32() { return static_cast<uint32_t>(number(4)); }
  uint64_t u64() { return number(8); }

  // Text up to a NUL, which is consumed too.
  std::string_view c_string() {
    const std::string_view text = as_text(bytes(as_text(rest_).find('\0')));
    skip(1);
    return text;
  }

  // ECMA-335 II.23.2: the first bits say whether the number has 1, 2 or 4 big-endian bytes.
  uint32_t compressed() {
    uint32_t value = u8();
    if (value < 0x80) return value;
    if (value >= 0xE0) fail();
    const size_t more = value < 0xC0 ? 1 : 3;
    value &= 0x3F;
    for (const uint8_t byte : bytes(more)) value = value << 8 | byte;
    return ok_ ? value : 0;
  }

  // The same, with the sign rotated into the lowest bit.
  int32_t compressed_signed() {
    const size_t before = remaining();
    const uint32_t rotated = compressed();
    const auto low_bits = static_cast<int32_t>(rotated >> 1);
    if ((rotated & 1) == 0) return low_bits;
    const size_t size = before - remaining();
    return low_bits - (size == 1 ? 1 << 6 : size == 2 ? 1 << 13 : 1 << 28);
  }

 private:
  Bytes rest_;
  bool ok_ = true;
};

}  // namespace jitagent::clr
