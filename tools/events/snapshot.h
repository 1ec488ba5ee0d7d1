// A thread's registers and the top of its stack, as they were when it was sampled.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "tools/base/byte_reader.h"

namespace jitagent::events {

// Only general registers can lead to a caller.
inline constexpr unsigned kRegisterCount = 33;

// By their DWARF numbers.
class Registers {
 public:
  std::optional<uint64_t> get(uint64_t number) const {
    if (number >= kRegisterCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void set(unsigned number, std::optional<uint64_t> value) {
    const uint64_t bit = uint64_t{1} << number;
    known_ = value ? known_ | bit : known_ & ~bit;
    values_[number] = value.value_or(0);
  }
  void forget_all_but(uint64_t mask) { known_ &= mask; }

 private:
  std::array<uint64_t, kRegisterCount> values_{};
  uint64_t known_ = 0;
};

struct StackCopy {
  // Nothing unless the copy holds all of the word.
  std::optional<uint64_t> word_at(uint64_t addr) const {
    const uint64_t offset = addr - runtime_addr;
    if (offset > bytes.size() || bytes.size() - offset < sizeof(uint64_t)) return std::nullopt;
    uint64_t word;
    std::memcpy(&word, &bytes[offset], sizeof word);
    return swapped ? byte_swap(word) : word;
  }

  uint64_t runtime_addr = 0;
  Bytes bytes;
  bool swapped = false;
};

}  // namespace jitagent::events
