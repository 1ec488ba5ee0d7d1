// The registers of an architecture, by their DWARF numbers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tools/events/snapshot.h"

namespace jitagent::unwind {

using events::kRegisterCount;
using events::Registers;

struct Machine {
  uint32_t elf_mach;
  std::span<const uint8_t> perf_numbers;  // for each DWARF number, the one in asm/perf_regs.h
  uint8_t pc;
  uint8_t sp;
  uint8_t fp;
  uint64_t callee_saved;  // a bit per register
  uint64_t address_mask;  // the rest of a return address may hold a signature
};

namespace x86_64 {
inline constexpr uint8_t kRbp = 6;
inline constexpr uint8_t kRsp = 7;
inline constexpr uint8_t kRip = 16;
}  // namespace x86_64

namespace aarch64 {
inline constexpr uint8_t kFp = 29;
inline constexpr uint8_t kLr = 30;
inline constexpr uint8_t kSp = 31;
}  // namespace aarch64

// For a name as `uname -m` gives it. Null: its stacks cannot be unwound.
const Machine* find_machine(std::string_view architecture);

}  // namespace jitagent::unwind
