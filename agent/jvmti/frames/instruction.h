// Machine instructions, reduced to what they do to a stack frame. Each architecture has a decoder
// that yields these, and an InstructionSet that names its registers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace jitagent::jvmti::frames {

using CodeBytes = std::span<const uint8_t>;

// A general register, numbered as in the architecture's instruction encoding.
enum Register : uint8_t {
  kNoRegister = 32,
  kSpill,  // not a register: see FrameState
};

using RegisterSet = uint64_t;

constexpr RegisterSet bit(unsigned reg) {
  return RegisterSet{1} << reg;
}

inline constexpr int32_t kWordSize = 8;

// Below, sp is the stack pointer and fp the frame pointer. A load or a store of two registers has
// `second` in the word above the first.
enum class Operation : uint8_t {
  kOther,       // changes the registers in `written` in some way
  kAlignStack,  // rounds sp down to a multiple of 16
  kNop,
  kAssign,  // target = source + value
  kLoad,    // target = [source + value], where source is sp or fp
  kStore,   // [target + value] = source, where target is sp or fp
  kPush,    // sp -= value, then [sp] = source
  kPop,     // target = [sp], then sp += value
  kLeave,   // sp = fp, then pops fp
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
  Register second = kNoRegister;
  bool direct = false;
  uint32_t written = 0;  // a RegisterSet
  int32_t value = 0;
};

struct InstructionSet {
  // Decodes the instruction at `offset`, and reads nothing outside `code`.
  Instruction (*decode)(CodeBytes code, size_t offset);
  // The bytes that pad code. They are skipped where no branch leads.
  std::array<bool, 256> is_padding;
  uint32_t alignment;  // of instructions

  Register stack_pointer;
  Register frame_pointer;
  Register link_register;  // kNoRegister if a call pushes its return address
  Register result;         // of a call
  RegisterSet caller_saved;
  // Where HotSpot's calling conventions keep an address by which the caller is found.
  RegisterSet frame_bases;
  std::array<uint8_t, kNoRegister> dwarf_numbers;

  constexpr Instruction add_to_stack_pointer(int32_t addend) const {
    return {.operation = Operation::kAssign,
            .target = stack_pointer,
            .source = stack_pointer,
            .value = addend};
  }

  // What a call has done by the time its target starts.
  constexpr Instruction save_return_address() const {
    if (link_register == kNoRegister) return {.operation = Operation::kPush, .value = kWordSize};
    return {.operation = Operation::kOther, .written = static_cast<uint32_t>(bit(link_register))};
  }
};

}  // namespace jitagent::jvmti::frames
