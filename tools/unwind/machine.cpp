#include "tools/unwind/machine.h"

#include <elf.h>

namespace jitagent::unwind {
namespace {

constexpr uint64_t bits(unsigned first, unsigned last) {
  return (uint64_t{2} << last) - (uint64_t{1} << first);
}

// rax rdx rcx rbx rsi rdi rbp rsp r8-r15 rip
constexpr uint8_t kX64Numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
constexpr Machine kX64 = {
    .elf_mach = EM_X86_64,
    .perf_numbers = kX64Numbers,
    .pc = x86_64::kRip,
    .sp = x86_64::kRsp,
    .fp = x86_64::kRbp,
    .callee_saved = bits(3, 3) | bits(6, 6) | bits(12, 15),
    .address_mask = UINT64_MAX,
};

// x0-x30 sp pc, in both numberings
constexpr auto kArm64Numbers = [] {
  std::array<uint8_t, kRegisterCount> numbers{};
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<uint8_t>(i);
  return numbers;
}();
constexpr Machine kArm64 = {
    .elf_mach = EM_AARCH64,
    .perf_numbers = kArm64Numbers,
    .pc = 32,
    .sp = aarch64::kSp,
    .fp = aarch64::kFp,
    .callee_saved = bits(19, 29),
    .address_mask = bits(0, 47),
};

}  // namespace

const Machine* find_machine(std::string_view architecture) {
  if (architecture == "x86_64") return &kX64;
  return architecture == "aarch64" ? &kArm64 : nullptr;
}

}  // namespace jitagent::unwind
