#include "agent/jvmti/frames/x86_64/decoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

namespace jitagent::jvmti::frames::x86_64 {
namespace {

constexpr size_t kMaxLength = 15;
// More than the decoder can read of any bytes, so that it need not check each read.
constexpr size_t kLookahead = 32;

// What follows each opcode, sixteen opcodes a row:
//   -  nothing    b  8-bit immediate    w  16-bit immediate    z  16- or 32-bit immediate
//   m  ModRM      B  ModRM and b        Z  ModRM and z         v  immediate as wide as the operand
//   t  ModRM, and an immediate if the instruction is test      a  64-bit address
//   p  a prefix   x  not known          e  escapes to another map
// clang-format off
constexpr std::string_view kOperands =
    "mmmmbzxxmmmmbzxe" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "xxxxxxxxxxxxxxxx" "----------------" "xxemppppzZbBxxxx" "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "----------x-----" "aaaa----bz------" "bbbbbbbbvvvvvvvv"
    "BBw-eeBZx-xx-xxx" "mmmmxxx-mmmmmmmm" "bbbbxxxxzzxbxxxx" "pxpp--tt--xx--mm";
constexpr std::string_view kOperands0F =
    "mmxxx-xxxxx-xmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x-xxxxxxexexxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm-mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx-mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
    "mmBmBBBm--------" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";

// The general register that each opcode writes:
//   .  none    r  ModRM's reg    m  ModRM's r/m    o  the opcode's low bits    a  rax
//   *  see describe() and describe_0f()
constexpr std::string_view kWrites =
    "mmrraa..mmrraa.." "mmrraa..mmrraa.." "mmrraa..mmrraa.." "mmrraa.........."
    "................" "****************" "...r....*r*r...." "****************"
    "**.*..**m*r*m*.*" "*********a..**.a" "aa..****..******" "oooooooooooooooo"
    "mm**..mm.*..*..." "mmmm...a........" "****....**.*...." "....*.**......m*";
constexpr std::string_view kWrites0F =
    ".*...*.....*...." "...............*" "............rr.." ".*.............."
    "rrrrrrrrrrrrrrrr" "r..............." "................" "..............*."
    "****************" "mmmmmmmmmmmmmmmm" "..*.mm.....mmm.r" "**.m..rrr.*mrrrr"
    "**...r.*oooooooo" ".......r........" "................" "................";
// clang-format on
static_assert(kOperands.size() == 256 && kOperands0F.size() == 256);
static_assert(kWrites.size() == 256 && kWrites0F.size() == 256);

template <typename Number>
int32_t read(const uint8_t* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

class Decoder {
 public:
  explicit Decoder(const uint8_t* bytes) : start_(bytes), next_(bytes) {}

  Instruction run() {
    for (; kOperands[*next_] == 'p' && next_ < start_ + kMaxLength; ++next_) {
      narrow_ |= *next_ == 0x66;
      repeats_ |= *next_ == 0xf3;
    }
    if ((*next_ & 0xf0) == 0x40) rex_ = *next_++;
    opcode_ = *next_++;

    out_.operation = Operation::kOther;
    if (kOperands[opcode_] != 'e') {
      read_operands(kOperands[opcode_]);
      if (!note_write(kWrites[opcode_])) describe();
    } else if (opcode_ == 0x0f) {
      decode_0f();
    } else {
      decode_vector();
    }
    out_.length = static_cast<uint8_t>(next_ - start_);
    return known_ ? out_ : Instruction{};
  }

 private:
  bool wide() const { return (rex_ & 8) != 0; }
  unsigned extension() const { return (modrm_ >> 3) & 7; }
  Register reg() const { return static_cast<Register>(extension() | (rex_ & 4) << 1); }
  Register with_rex_b(unsigned low) const {
    return static_cast<Register>((low & 7) | (rex_ & 1) << 3);
  }
  Register rm() const { return modrm_ >= 0xc0 ? with_rex_b(modrm_) : kNoRegister; }

  void read_modrm() {
    modrm_ = *next_++;
    if (modrm_ >= 0xc0) return;
    unsigned base = modrm_ & 7;
    bool indexed = false;
    if (base == kRsp) {
      const uint8_t sib = *next_++;
      base = sib & 7;
      indexed = (sib & 0x38) != 0x20 || (rex_ & 2) != 0;
    }
    if (modrm_ >= 0x80) {
      displacement_ = read<int32_t>(next_);
      next_ += 4;
    } else if (modrm_ >= 0x40) {
      displacement_ = read<int8_t>(next_++);
    } else if (base == kRbp) {  // no base, or rip
      next_ += 4;
      return;
    }
    if (!indexed) base_ = with_rex_b(base);
  }

  void read_byte() { out_.value = read<int8_t>(next_++); }

  void read_word() {
    out_.value = read<int32_t>(next_);
    next_ += narrow_ && !wide() ? 2 : 4;
  }

  void read_operands(char format) {
    if (format == 'm' || format == 'B' || format == 'Z' || format == 't') read_modrm();
    if (format == 'm' || format == '-') return;
    if (format == 'b' || format == 'B') return read_byte();
    if (format == 'z' || format == 'Z' || (format == 'v' && !wide())) return read_word();
    if (format == 't') {
      if (extension() < 2) opcode_ == 0xf6 ? read_byte() : read_word();
    } else if (format == 'v' || format == 'a') {
      next_ += 8;
    } else if (format == 'w') {
      next_ += 2;
    } else {
      known_ = false;
    }
  }

  void writes(RegisterSet registers) { out_.written = static_cast<uint32_t>(registers); }

  // Returns false if the opcode needs a closer look.
  bool note_write(char operand) {
    if (operand == '*') return false;
    if (operand == '.') return true;
    writes(bit(operand == 'r'   ? reg()
               : operand == 'm' ? rm()
               : operand == 'o' ? with_rex_b(opcode_)
                                : kRax));
    return true;
  }

  void is(Operation operation, Register target, Register source, int32_t value = 0) {
    out_.operation = operation;
    out_.target = target;
    out_.source = source;
    out_.value = value;
  }

  void pushes(Register source) { is(Operation::kPush, kNoRegister, source, kWordSize); }
  void pops(Register target) { is(Operation::kPop, target, kNoRegister, kWordSize); }

  void transfers(Operation operation) {
    out_.operation = operation;
    out_.direct = true;
  }

  void describe_move() {
    const bool to_reg = opcode_ == 0x8b;
    writes(bit(to_reg ? reg() : rm()));
    if (!wide()) return;
    if (rm() != kNoRegister) {
      is(Operation::kAssign, to_reg ? reg() : rm(), to_reg ? rm() : reg());
    } else if (base_ == kRsp || base_ == kRbp) {
      to_reg ? is(Operation::kLoad, reg(), base_, displacement_)
             : is(Operation::kStore, base_, reg(), displacement_);
    }
  }

  void describe_arithmetic() {
    constexpr unsigned kAdd = 0, kAnd = 4, kSub = 5, kCmp = 7;
    if (extension() == kCmp) return;
    writes(bit(rm()));
    if (!wide() || rm() == kNoRegister || out_.value == INT32_MIN) return;
    if (extension() == kAdd) is(Operation::kAssign, rm(), rm(), out_.value);
    if (extension() == kSub) is(Operation::kAssign, rm(), rm(), -out_.value);
    if (extension() == kAnd && rm() == kRsp && out_.value == -16) {
      out_.operation = Operation::kAlignStack;
    }
  }

  void describe_group_ff() {
    switch (extension()) {
      case 0:
      case 1:
        return writes(bit(rm()));
      case 2:
        return is(Operation::kCall, kNoRegister, rm());
      case 4:
        return is(Operation::kJump, kNoRegister, rm());
      case 6:
        return pushes(rm());
      default:
        known_ = false;
    }
  }

  void describe() {
    switch (opcode_) {
      case 0x89:
      case 0x8b:
        return describe_move();
      case 0x80:
      case 0x81:
      case 0x83:
        return describe_arithmetic();
      case 0x8d:
        writes(bit(reg()));
        if (wide() && base_ != kNoRegister) is(Operation::kAssign, reg(), base_, displacement_);
        return;
      case 0x86:
      case 0x87:
        return writes(bit(reg()) | bit(rm()));
      case 0x68:
      case 0x6a:
      case 0x9c:
        return pushes(kNoRegister);
      case 0x8f:
        return pops(rm());
      case 0x9d:
        return pops(kNoRegister);
      case 0x98:
        return writes(bit(kRax));
      case 0xc2:
      case 0xc3:
        out_.operation = Operation::kReturn;
        return;
      case 0xc9:
        out_.operation = Operation::kLeave;
        return;
      case 0xcc:
      case 0xf4:
        out_.operation = Operation::kTrap;
        return;
      case 0xe8:
        return transfers(Operation::kCall);
      case 0xe9:
      case 0xeb:
        return transfers(Operation::kJump);
      case 0xf6:
      case 0xf7:
        if (extension() >= 2) writes(extension() < 4 ? bit(rm()) : bit(kRax) | bit(kRdx));
        return;
      case 0xff:
        return describe_group_ff();
      default:
        return describe_by_row();
    }
  }

  void describe_by_row() {
    const Register low = with_rex_b(opcode_);
    switch (opcode_ >> 4) {
      case 0x5:
        return opcode_ < 0x58 ? pushes(low) : pops(low);
      case 0x9:
        if (low != kRax) return writes(bit(kRax) | bit(low));
        out_.operation = Operation::kNop;
        return;
      case 0xa:  // string instructions
        return writes(bit(kRax) | bit(kRcx) | bit(kRsi) | bit(kRdi));
      default:
        return transfers(Operation::kBranch);
    }
  }

  void decode_0f() {
    opcode_ = *next_++;
    if (opcode_ == 0xff) {
      // HotSpot writes this over the head of the 8-byte nop behind a call, to deoptimize on return.
      next_ += 6;
      out_.operation = Operation::kTrap;
    } else if (kOperands0F[opcode_] == 'e') {
      const unsigned map = opcode_ == 0x38 ? 2 : 3;
      opcode_ = *next_++;
      decode_three_byte_map(map, kNoRegister);
    } else {
      read_operands(kOperands0F[opcode_]);
      if (!note_write(kWrites0F[opcode_])) describe_0f();
    }
  }

  void describe_0f() {
    if ((opcode_ & 0xf0) == 0x80) return transfers(Operation::kBranch);
    switch (opcode_) {
      case 0x0b:
        out_.operation = Operation::kTrap;
        return;
      case 0x1f:
        out_.operation = Operation::kNop;
        return;
      case 0x7e:  // movd to r/m, or with the prefix movq between vector registers
        return writes(repeats_ ? 0 : bit(rm()));
      case 0xb0:
      case 0xb1:
        return writes(bit(kRax) | bit(rm()));
      case 0xba:
        return writes(extension() > 4 ? bit(rm()) : 0);
      case 0xc0:
      case 0xc1:
        return writes(bit(reg()) | bit(rm()));
      case 0xc7:
        return writes(bit(kRax) | bit(kRdx) | bit(rm()));
      case 0xa2:
        return writes(bit(kRax) | bit(kRbx) | bit(kRcx) | bit(kRdx));
      default:
        return writes(bit(kRax) | bit(kRcx) | bit(kRdx) | (opcode_ == 0x05 ? bit(kR11) : 0));
    }
  }

  // Maps 2 (0F 38) and 3 (0F 3A). `third` is a VEX prefix's extra register.
  void decode_three_byte_map(unsigned map, Register third) {
    read_operands(map == 3 ? 'B' : 'm');
    if (map == 2 && opcode_ == 0xf3) return writes(bit(third));
    if (map == 2 && opcode_ == 0xf6) return writes(bit(reg()) | bit(third));
    if (opcode_ >= 0xf0) return writes(bit(reg()));
    if (map == 3 && opcode_ >= 0x14 && opcode_ <= 0x17) return writes(bit(rm()));
    if (map == 3 && (opcode_ == 0x61 || opcode_ == 0x63)) return writes(bit(kRcx));
  }

  // VEX (C5, C4) and EVEX (62).
  void decode_vector() {
    const bool is_short = opcode_ == 0xc5;
    const bool is_evex = opcode_ == 0x62;
    const unsigned map = is_short ? 1 : next_[0] & (is_evex ? 0x07 : 0x1f);
    const uint8_t last = next_[is_short ? 0 : 1];
    rex_ = (~next_[0] >> 5) & (is_short ? 4 : 7);
    next_ += is_short ? 1 : is_evex ? 3 : 2;
    opcode_ = *next_++;

    if (map == 2 || map == 3) {
      decode_three_byte_map(map, static_cast<Register>((~last >> 3) & 15));
    } else if (map == 1) {
      const char format = kOperands0F[opcode_];
      read_operands(opcode_ == 0x77 || format == 'B' ? format : 'm');
      if (opcode_ == 0x7e && (last & 3) == 1) writes(bit(rm()));
      // In this map, row 4 holds mask instructions instead of cmov.
      if (opcode_ == 0x93 || (kWrites0F[opcode_] == 'r' && opcode_ >> 4 != 4)) writes(bit(reg()));
    } else if (is_evex && (map == 5 || map == 6)) {
      read_modrm();
    } else {
      known_ = false;  // APX among others, which can push and pop in pairs
    }
  }

  const uint8_t* start_;
  const uint8_t* next_;
  Instruction out_;
  int32_t displacement_ = 0;
  Register base_ = kNoRegister;  // of a memory operand without an index
  uint8_t rex_ = 0;
  uint8_t opcode_ = 0;
  uint8_t modrm_ = 0;
  bool narrow_ = false;
  bool repeats_ = false;
  bool known_ = true;
};

}  // namespace

[[gnu::flatten]] Instruction decode(CodeBytes code, size_t offset) {
  code = code.subspan(offset);
  std::array<uint8_t, kLookahead> padded;
  const uint8_t* bytes = code.data();
  if (code.size() < kLookahead) {
    std::fill(std::copy(code.begin(), code.end(), padded.begin()), padded.end(), 0);
    bytes = padded.data();
  }
  const Instruction instruction = Decoder(bytes).run();
  return instruction.length <= std::min(code.size(), kMaxLength) ? instruction : Instruction{};
}

}  // namespace jitagent::jvmti::frames::x86_64
