// Decodes A64 instructions as far as following a stack frame needs.
#pragma once

#include "agent/jvmti/frames/instruction.h"

namespace jitagent::jvmti::frames::aarch64 {

inline constexpr Register kX0{0}, kX19{19}, kX20{20}, kFp{29}, kLr{30}, kSp{31};

inline constexpr uint32_t kInstructionSize = 4;

// The instruction word at `offset`. Outside the code it is 0, which is no instruction.
uint32_t word_at(CodeBytes code, size_t offset);

// A jump to a distant address: ldr x8, 8 bytes on; br x8; the address.
bool is_trampoline(CodeBytes code, size_t offset);

// A result can be longer than one word: it takes in the constant that follows an instruction, and
// treats `mov x8, #n; sub sp, sp, x8` as one.
Instruction decode(CodeBytes code, size_t offset);

inline constexpr InstructionSet kInstructionSet = {
    .decode = decode,
    .is_padding = {},  // zeros decode as a trap,
    .alignment = kInstructionSize,
    .stack_pointer = kSp,
    .frame_pointer = kFp,
    .link_register = kLr,
    .result = kX0,
    .caller_saved = (bit(kX19) - 1) | bit(kLr),
    .frame_bases = bit(kSp) | bit(kFp),
    .dwarf_numbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                      16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
};

}  // namespace jitagent::jvmti::frames::aarch64
