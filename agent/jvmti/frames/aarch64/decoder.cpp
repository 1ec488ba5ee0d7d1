// The groups and the names of fields are those of the Arm Architecture Reference Manual, C4.1.
#include "agent/jvmti/frames/aarch64/decoder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

namespace jitagent::jvmti::frames::aarch64 {
namespace {

class Word {
 public:
  explicit Word(uint32_t bits) : bits_(bits) {}

  bool is(uint32_t mask, uint32_t value) const { return (bits_ & mask) == value; }
  bool flag(unsigned position) const { return field(position, 1) != 0; }
  uint32_t field(unsigned low, unsigned width) const { return bits_ >> low & ((1U << width) - 1); }
  int32_t signed_field(unsigned low, unsigned width) const {
    return static_cast<int32_t>(bits_ << (32 - low - width)) >> (32 - width);
  }

  // Number 31 is sp in some operands, and the zero register in the others.
  Register or_sp(unsigned low) const { return static_cast<Register>(field(low, 5)); }
  Register or_zero(unsigned low) const { return or_sp(low) == kSp ? kNoRegister : or_sp(low); }

 private:
  uint32_t bits_;
};

constexpr uint8_t kTrampolineSize = 2 * kInstructionSize + kWordSize;

// Where the register fields start.
constexpr unsigned kRd = 0, kRn = 5, kRt2 = 10, kRm = 16;

// Data reads as this instruction: the upper half of an address, or the guard of an entry barrier.
// A guard may have its sign bit set too, which makes it an SME instruction. HotSpot has none.
bool is_udf(Word word) {
  return word.is(0x7fff0000, 0);
}

Instruction plain(Operation operation) {
  return {.operation = operation, .length = kInstructionSize};
}

Instruction writing(Register first, Register second = kNoRegister) {
  Instruction result = plain(Operation::kOther);
  result.written = static_cast<uint32_t>(bit(first) | bit(second));
  return result;
}

Instruction assignment(Register target, Register source, int32_t addend) {
  Instruction result = writing(target);
  if (target == kNoRegister || source == kNoRegister) return result;
  result.operation = Operation::kAssign;
  result.target = target;
  result.source = source;
  result.value = addend;
  return result;
}

Instruction direct(Operation operation, int32_t words) {
  Instruction result = plain(operation);
  result.direct = true;
  result.value = (words - 1) * int32_t{kInstructionSize};
  return result;
}

// The value of a 64-bit `mov` of a constant, which is a movz, a movn or an orr of one run of ones.
std::optional<uint64_t> moved_constant(Word word) {
  const uint64_t shifted = uint64_t{word.field(5, 16)} << 16 * word.field(21, 2);
  if (word.is(0xbf800000, 0x92800000)) return word.flag(30) ? shifted : ~shifted;
  if (!word.is(0xffc003e0, 0xb24003e0)) return std::nullopt;
  return std::rotr((uint64_t{2} << word.field(10, 6)) - 1, static_cast<int>(word.field(16, 6)));
}

// A frame that is too large for an immediate: mov reg, #n; perhaps movk; add or sub sp, sp, reg.
std::optional<Instruction> decode_large_adjustment(Word first, CodeBytes code) {
  std::optional<uint64_t> size = moved_constant(first);
  if (!size) return std::nullopt;
  const uint32_t reg = first.field(kRd, 5);
  uint32_t at = kInstructionSize;
  if (const Word movk(word_at(code, at)); movk.is(0xffe0001f, 0xf2a00000 | reg)) {
    *size = (*size & ~uint64_t{0xffff0000}) | movk.field(5, 16) << 16;
    at += kInstructionSize;
  }
  const Word last(word_at(code, at));
  if (!last.is(0xbfffffff, 0x8b2063ff | reg << kRm) || *size > INT32_MAX) return std::nullopt;
  const auto addend = static_cast<int32_t>(*size);
  Instruction result = assignment(kSp, kSp, last.flag(30) ? -addend : addend);
  result.length = static_cast<uint8_t>(at + kInstructionSize);
  return result;
}

Instruction decode_immediate_arithmetic(Word word, CodeBytes code) {
  if (word.is(0xbf800000, 0x91000000)) {  // add, sub
    const auto amount = static_cast<int32_t>(word.field(10, 12) << (word.flag(22) ? 12 : 0));
    return assignment(word.or_sp(kRd), word.or_sp(kRn), word.flag(30) ? -amount : amount);
  }
  if (const auto adjustment = decode_large_adjustment(word, code)) return *adjustment;
  // From JDK 21, the nop behind a call is followed by data in the form of `movk xzr`.
  if (word.is(0x7f80001f, 0x7280001f)) return plain(Operation::kNop);
  const bool adds = word.is(0x3f000000, 0x11000000);
  const bool is_logical = word.is(0x1f800000, 0x12000000) && word.field(29, 2) != 3;
  return writing(adds || is_logical ? word.or_sp(kRd) : word.or_zero(kRd));
}

Instruction decode_register_arithmetic(Word word) {
  if (word.is(0xffe0ffe0, 0xaa0003e0)) return assignment(word.or_zero(kRd), word.or_zero(kRm), 0);
  if (word.is(0x1fe00000, 0x1a400000)) return plain(Operation::kOther);  // ccmp, ccmn
  // Signing a return address changes only bits that unwinders clear.
  if (word.is(0xffff0000, 0xdac10000)) return plain(Operation::kNop);
  const bool adds_extended = word.is(0x3f200000, 0x0b200000);
  return writing(adds_extended ? word.or_sp(kRd) : word.or_zero(kRd));
}

// Whether the `br` at `offset` enters the unrolled loop behind it: adr reg, ahead; sub reg, reg,
// ...
bool enters_unrolled_loop(Word jump, CodeBytes code, size_t offset) {
  const uint32_t reg = jump.field(kRn, 5);
  const auto before = [&](size_t count) {
    return Word(word_at(code, offset - count * kInstructionSize));
  };
  const auto adjusts = [&](Word word) {
    return word.is(0xbf0003ff, 0x8b000000 | reg << kRn | reg);
  };
  const auto takes_address = [&](Word word) { return word.is(0x9f80001f, 0x10000000 | reg); };
  return (adjusts(before(1)) && takes_address(before(2))) ||
         (adjusts(before(2)) && takes_address(before(3)));
}

Instruction decode_branch_or_system(Word word, CodeBytes code, size_t offset) {
  if (word.is(0x7c000000, 0x14000000)) {
    return direct(word.flag(31) ? Operation::kCall : Operation::kJump, word.signed_field(0, 26));
  }
  if (word.is(0xff00000e, 0x5400000e))
    return direct(Operation::kJump, word.signed_field(5, 19));               // b.al
  if (word.is(0xff000000, 0x54000000) || word.is(0x7e000000, 0x34000000)) {  // b.cond, cbz
    return direct(Operation::kBranch, word.signed_field(5, 19));
  }
  if (word.is(0x7e000000, 0x36000000)) return direct(Operation::kBranch, word.signed_field(5, 14));
  if (word.is(0xfeff0000, 0xd61f0000)) {
    return plain(enters_unrolled_loop(word, code, offset) ? Operation::kBranch : Operation::kJump);
  }
  if (word.is(0xfeff0000, 0xd63f0000)) return plain(Operation::kCall);
  if (word.is(0xffff0000, 0xd65f0000)) return plain(Operation::kReturn);
  if (word.is(0xfffff01f, 0xd503201f)) return plain(Operation::kNop);      // with paciaz and autiaz
  if (word.is(0xffe00000, 0xd5200000)) return writing(word.or_zero(kRd));  // mrs
  if (word.is(0xffe00000, 0xd5000000)) return plain(Operation::kOther);    // msr, barriers
  if (word.is(0xffe0001f, 0xd4000001)) return writing(kX0);                // svc
  if (!word.is(0xff000000, 0xd4000000)) return plain(Operation::kInvalid);
  Instruction trap = plain(Operation::kTrap);
  // HotSpot's stop() is `dcps1 #0xdeae`. In JDK 17 the address of a message follows it.
  const uint32_t upper_half = word_at(code, offset + 2 * kInstructionSize);
  if (word.is(UINT32_MAX, 0xd4bbd5c1) && upper_half != 0 && is_udf(Word(upper_half))) {
    trap.length += kWordSize;
  }
  return trap;
}

enum class Indexing : uint8_t { kOffset, kPost, kPre };

struct MemoryAccess {
  bool loads;
  Register base;
  int32_t offset;
  Indexing indexing;
  Register first = kNoRegister;  // none for a vector register
  Register second = kNoRegister;
  bool is_64_bit = false;
};

Instruction describe(const MemoryAccess& access) {
  const bool writes_back = access.indexing != Indexing::kOffset;
  Instruction result =
      access.loads ? writing(access.first, access.second) : plain(Operation::kOther);
  if (writes_back) {
    if (!access.is_64_bit && result.written == 0) {
      return assignment(access.base, access.base, access.offset);
    }
    result.written |= bit(access.base);
    const Indexing as_stack = access.loads ? Indexing::kPost : Indexing::kPre;
    if (access.base != kSp || access.indexing != as_stack || !access.is_64_bit) return result;
    result.operation = access.loads ? Operation::kPop : Operation::kPush;
    result.value = access.loads ? access.offset : -access.offset;
  } else {
    if ((access.base != kSp && access.base != kFp) || !access.is_64_bit) return result;
    result.operation = access.loads ? Operation::kLoad : Operation::kStore;
    (access.loads ? result.source : result.target) = access.base;
    result.value = access.offset;
  }
  (access.loads ? result.target : result.source) = access.first;
  result.second = access.second;
  return result;
}

Indexing indexing_of(uint32_t mode) {
  return mode == 1 ? Indexing::kPost : mode == 3 ? Indexing::kPre : Indexing::kOffset;
}

Instruction decode_pair(Word word) {
  const uint32_t opc = word.field(30, 2);
  const bool is_vector = word.flag(26);
  const int32_t size = is_vector ? 4 << opc : opc == 2 ? 8 : 4;
  MemoryAccess access = {word.flag(22), word.or_sp(kRn), word.signed_field(15, 7) * size,
                         indexing_of(word.field(23, 2))};
  if (!is_vector) {
    access.first = word.or_zero(kRd);
    access.second = word.or_zero(kRt2);
    access.is_64_bit = opc == 2;
  }
  return describe(access);
}

Instruction decode_single(Word word) {
  const uint32_t size = word.field(30, 2);
  const uint32_t opc = word.field(22, 2);
  const bool is_prefetch = size == 3 && opc == 2;
  const Register data = word.flag(26) || is_prefetch ? kNoRegister : word.or_zero(kRd);
  MemoryAccess access = {opc != 0, word.or_sp(kRn), 0, Indexing::kOffset, data};
  access.is_64_bit = size == 3 && data != kNoRegister;
  if (word.flag(24)) {
    access.offset = static_cast<int32_t>(word.field(10, 12) << size);
  } else if (!word.flag(21)) {
    access.offset = word.signed_field(12, 9);
    access.indexing = indexing_of(word.field(10, 2));
  } else if (word.field(10, 2) == 2) {  // a register as the offset
    return writing(access.loads ? data : kNoRegister);
  } else {  // atomic operations, and the authenticated loads that HotSpot never uses
    return word.flag(10) ? plain(Operation::kInvalid) : writing(word.or_zero(kRd));
  }
  return describe(access);
}

// HotSpot saves vector registers with `mov x8, #-n`, perhaps a `sub sp`, and a run of
// `st1 {...}, [sp], x8`. Returns that constant for one of those stores.
std::optional<int32_t> stride_of(Word store, CodeBytes code, size_t offset) {
  constexpr size_t kLongestRun = 16;
  for (size_t back = 1; back <= std::min(kLongestRun, offset / kInstructionSize); ++back) {
    const Word word(word_at(code, offset - back * kInstructionSize));
    if (word.is(0xbfe003e0, 0x0c8003e0) || word.is(0xff8003ff, 0xd10003ff)) continue;
    const std::optional<uint64_t> constant = moved_constant(word);
    if (!constant || word.field(kRd, 5) != store.field(kRm, 5)) break;
    const auto stride = static_cast<int64_t>(*constant);
    if (stride == static_cast<int16_t>(stride)) return stride;
    break;
  }
  return std::nullopt;
}

// ld1, st1 and their kin
Instruction decode_structures(Word word, CodeBytes code, size_t offset) {
  if (!word.flag(23)) return plain(Operation::kOther);
  const Register base = word.or_sp(kRn);
  if (base != kSp || word.flag(24)) return writing(base);
  if (word.or_zero(kRm) != kNoRegister) {
    const std::optional<int32_t> stride = stride_of(word, code, offset);
    return stride ? assignment(base, base, *stride) : writing(base);
  }
  constexpr int32_t kRegistersByOpcode[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
  return assignment(base, base, kRegistersByOpcode[word.field(12, 4)] * (word.flag(30) ? 16 : 8));
}

Instruction decode_exclusive(Word word) {
  const bool is_ordered = word.flag(23);
  const bool is_pair = word.flag(21);
  const Register status = word.or_zero(kRm);
  if (is_pair && is_ordered) return writing(status);                                         // cas
  if (is_pair && !word.flag(31)) return writing(status, static_cast<Register>(status | 1));  // casp
  if (word.flag(22)) return writing(word.or_zero(kRd), is_pair ? word.or_zero(kRt2) : kNoRegister);
  return writing(is_ordered ? kNoRegister : status);
}

Instruction decode_load_or_store(Word word, CodeBytes code, size_t offset) {
  if (word.is(0x3a000000, 0x38000000)) return decode_single(word);
  if (word.is(0x3a000000, 0x28000000)) return decode_pair(word);
  if (word.is(0xbe000000, 0x0c000000)) return decode_structures(word, code, offset);
  if (word.is(0x3f000000, 0x08000000)) return decode_exclusive(word);
  if (word.is(0x3f200c00, 0x19000000)) {  // ldapur, stlur
    return writing(word.field(22, 2) != 0 ? word.or_zero(kRd) : kNoRegister);
  }
  if (!word.is(0x3b000000, 0x18000000)) return plain(Operation::kInvalid);
  if (is_trampoline(code, offset))
    return {.operation = Operation::kJump, .length = kTrampolineSize};
  return writing(word.flag(26) || word.field(30, 2) == 3 ? kNoRegister : word.or_zero(kRd));
}

Instruction decode_floating_point(Word word) {
  const uint32_t opcode = word.field(16, 3);
  const bool converts = word.is(0x5f20fc00, 0x1e200000) || word.is(0x5f200000, 0x1e000000);
  const bool to_integer = converts && opcode != 2 && opcode != 3 && opcode != 7;
  const bool moves_element = word.is(0xbfe0ec00, 0x0e002c00);  // smov, umov
  return writing(to_integer || moves_element ? word.or_zero(kRd) : kNoRegister);
}

Instruction decode_sve(Word word) {
  if (word.is(0xff20f000, 0x04205000)) return writing(word.or_sp(kRd));  // addvl, addpl, rdvl
  const bool counts = word.is(0xff20e000, 0x0420e000) || word.is(0xff38c000, 0x25208000) ||
                      word.is(0xff38f800, 0x25288800);
  const bool moves_element = word.is(0xff2ee000, 0x0520a000);  // lasta, clasta
  return writing(counts || moves_element ? word.or_zero(kRd) : kNoRegister);
}

}  // namespace

uint32_t word_at(CodeBytes code, size_t offset) {
  uint32_t word = 0;
  if (offset <= code.size() && code.size() - offset >= sizeof word) {
    std::memcpy(&word, &code[offset], sizeof word);
  }
  return word;
}

bool is_trampoline(CodeBytes code, size_t offset) {
  return word_at(code, offset) == 0x58000048 &&
         word_at(code, offset + kInstructionSize) == 0xd61f0100 &&
         code.size() - offset >= kTrampolineSize;
}

Instruction decode(CodeBytes code, size_t offset) {
  if (offset > code.size() || code.size() - offset < kInstructionSize) return {};
  const Word word(word_at(code, offset));
  if (word.is(0x0a000000, 0x08000000)) return decode_load_or_store(word, code, offset);
  if (word.is(0x1c000000, 0x10000000))
    return decode_immediate_arithmetic(word, code.subspan(offset));
  if (word.is(0x1c000000, 0x14000000)) return decode_branch_or_system(word, code, offset);
  if (word.is(0x0e000000, 0x0a000000)) return decode_register_arithmetic(word);
  if (word.is(0x0e000000, 0x0e000000)) return decode_floating_point(word);
  if (word.is(0x1e000000, 0x04000000)) return decode_sve(word);
  return plain(is_udf(word) ? Operation::kTrap : Operation::kInvalid);
}

}  // namespace jitagent::jvmti::frames::aarch64
