// The registers of an architecture, by their DWARF numbers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace jitagent::unwind {

// Only general registers can lead to a caller. Rules for any others are dropped.
inline constexpr unsigned kRegisterCount = 33;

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

struct Machine {
  uint32_t elf_mach;
  std::span<const uint8_t> perf_numbers;  // for each DWARF number, the one in asm/perf_regs.h
  uint8_t pc;
  uint8_t sp;
  uint64_t callee_saved;  // a bit per register
  uint64_t address_mask;  // the rest of a return address may hold a signature
};

namespace x86_64 {
inline constexpr uint8_t kRbp = 6;
inline constexpr uint8_t kRsp = 7;
inline constexpr uint8_t kRip = 16;
}  // namespace x86_64

// For a name as `uname -m` gives it. Null: its stacks cannot be unwound.
const Machine* find_machine(std::string_view architecture);

}  // namespace jitagent::unwind
