// Decodes x86-64 instructions as far as following a stack frame needs.
#pragma once

#include <cstdint>
#include <span>

namespace jitagent::jvmti::frames::x86_64 {

using Code = std::span<const uint8_t>;

// Numbered as in the instruction encoding.
enum Register : uint8_t {
  // clang-format off
  kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9, kR10, kR11, kR12, kR13, kR14, kR15,
  // clang-format on
  kNoRegister,
  kSpill,  // not a register: see FrameState
};

using RegisterSet = uint32_t;

constexpr RegisterSet bit(unsigned reg) {
  return RegisterSet{1} << reg;
}

enum class Operation : uint8_t {
  kOther,       // changes the registers in `written` in some way
  kAlignStack,  // and rsp, -16
  kNop,
  kAssign,  // target = source + value
  kLoad,    // target = [source + value], where source is rsp or rbp
  kStore,   // [target + value] = source, where target is rsp or rbp
  kPush,    // source, if it is a register
  kPop,     // target, if it is a register
  kLeave,
  // The next three go `value` bytes past the instruction's end, if they are direct.
  kCall,
  kBranch,
  kJump,
  kReturn,
  kTrap,     // execution does not go on
  kInvalid,  // not an instruction that is known here, or cut off
};

struct Instruction {
  Operation operation = Operation::kInvalid;
  uint8_t length = 0;
  Register target = kNoRegister;
  Register source = kNoRegister;
  bool direct = false;
  uint16_t written = 0;  // a RegisterSet
  int32_t value = 0;
};

constexpr Instruction add_to_rsp(int32_t addend) {
  return {.operation = Operation::kAssign, .target = kRsp, .source = kRsp, .value = addend};
}

// Decodes the instruction at the start of `code`, and reads nothing outside it.
Instruction decode(Code code);

}  // namespace jitagent::jvmti::frames::x86_64
