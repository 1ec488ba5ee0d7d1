// Decodes x86-64 instructions as far as following a stack frame needs.
#pragma once

#include "agent/jvmti/frames/instruction.h"

namespace jitagent::jvmti::frames::x86_64 {

inline constexpr Register kRax{0}, kRcx{1}, kRdx{2}, kRbx{3}, kRsp{4}, kRbp{5}, kRsi{6}, kRdi{7},
    kR8{8}, kR9{9}, kR10{10}, kR11{11}, kR13{13};

Instruction decode(CodeBytes code, size_t offset);

// Zeros also are what a jump leaves of the longer instruction that it was patched over.
inline constexpr std::array<bool, 256> kIsPadding = [] {
  std::array<bool, 256> table = {};
  table[0x00] = table[0x90] = table[0xcc] = table[0xf4] = true;
  return table;
}();

inline constexpr InstructionSet kInstructionSet = {
    .decode = decode,
    .is_padding = kIsPadding,
    .alignment = 1,
    .stack_pointer = kRsp,
    .frame_pointer = kRbp,
    .link_register = kNoRegister,
    .result = kRax,
    .caller_saved = bit(kRax) | bit(kRcx) | bit(kRdx) | bit(kRsi) | bit(kRdi) | bit(kR8) |
                    bit(kR9) | bit(kR10) | bit(kR11),
    .frame_bases = bit(kRsp) | bit(kRbp) | bit(kR13),
    .dwarf_numbers = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15},
};

}  // namespace jitagent::jvmti::frames::x86_64
