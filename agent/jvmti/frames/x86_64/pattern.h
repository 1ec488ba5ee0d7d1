// Byte patterns, written as in a disassembly: "48 8b ?? 08".
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/jvmti/frames/instruction.h"

namespace jitagent::jvmti::frames::x86_64 {

class Pattern {
 public:
  // Each '?' stands for any hexadecimal digit.
  consteval explicit Pattern(std::string_view text) : size_((text.size() + 1) / 3) {
    for (size_t i = 0; i < size_; ++i) {
      for (const char digit : text.substr(3 * i, 2)) {
        const int value = digit == '?' ? 0 : digit <= '9' ? digit - '0' : digit - 'a' + 10;
        bytes_.at(i) = static_cast<uint8_t>(bytes_.at(i) << 4 | value);
        masks_.at(i) = static_cast<uint8_t>(masks_.at(i) << 4 | (digit == '?' ? 0 : 0xf));
      }
    }
  }

  constexpr uint32_t size() const { return static_cast<uint32_t>(size_); }

  bool matches(CodeBytes code, size_t offset) const {
    if (offset > code.size() || size_ > code.size() - offset) return false;
    for (size_t i = 0; i < size_; ++i) {
      if ((code[offset + i] & masks_[i]) != bytes_[i]) return false;
    }
    return true;
  }

  std::optional<uint32_t> find(CodeBytes code, uint32_t from = 0) const {
    const std::string_view text(reinterpret_cast<const char*>(code.data()), code.size());
    for (size_t offset = from; offset < code.size(); ++offset) {
      // The C library finds the first byte far faster than this loop would.
      if (masks_[0] == 0xff) offset = std::min(text.find(char(bytes_[0]), offset), code.size());
      if (matches(code, offset)) return static_cast<uint32_t>(offset);
    }
    return std::nullopt;
  }

 private:
  size_t size_;
  std::array<uint8_t, 16> bytes_ = {};
  std::array<uint8_t, 16> masks_ = {};
};

}  // namespace jitagent::jvmti::frames::x86_64
