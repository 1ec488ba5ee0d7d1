// The few aarch64 instructions that say something about frames and calls.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/base/byte_reader.h"

namespace jitagent::unwind::aarch64 {

inline constexpr size_t kWord = 4;

class Instruction {
 public:
  // Outside the code it is no instruction.
  Instruction(Bytes code, size_t index) {
    if (index < code.size() / kWord) bits_ = ByteReader(code.subspan(index * kWord, kWord)).u32();
  }

  bool returns() const { return is(0xffff0000, 0xd65f0000); }
  bool calls() const { return call_distance() || is(0xfffffc1f, 0xd63f0000); }
  bool jumps() const { return is(0xfc000000, 0x14000000) || is(0xfffffc1f, 0xd61f0000); }
  bool leaves() const { return returns() || calls() || jumps(); }
  bool saves_record() const { return is(0xff407fff, 0xa9007bfd); }      // stp x29, x30, [sp...
  bool restores_record() const { return is(0xfe407fff, 0xa8407bfd); }   // ldp x29, x30, [sp...
  bool starts_plt_entry() const { return is(0x9f00001f, 0x90000010); }  // adrp x16
  bool ends_plt_entry() const { return is(UINT32_MAX, 0xd61f0220); }    // br x17
  bool sets_fp_from_sp() const { return is(0xffc003ff, 0x910003fd); }
  bool sets_sp() const { return is(0x1f00001f, 0x1100001f) || is(0x3f20001f, 0x0b20001f); }

  int64_t immediate() const { return (bits_ >> 10 & 0xfff) << (is(1 << 22, 0) ? 0 : 12); }
  int64_t pair_offset() const { return int64_t{signed_field(15, 7)} * 8; }

  // How far it moves sp down, if it does so by a constant.
  int64_t growth() const {
    if (is(0xff8003ff, 0xd10003ff)) return immediate();              // sub sp, sp, #n
    if (is(0xffc003e0, 0xa98003e0) || is(0xffc003e0, 0x6d8003e0)) {  // stp ..., [sp, #-n]!
      return -pair_offset();
    }
    return is(0xfbe00fe0, 0xf8000fe0) ? -signed_field(12, 9) : 0;  // str ..., [sp, #-n]!
  }

  // For a conditional branch, how many instructions ahead it leads.
  int64_t branch_distance() const {
    if (is(0x7e000000, 0x36000000)) return signed_field(5, 14);  // tbz
    return is(0x7e000000, 0x34000000) || is(0xff000000, 0x54000000) ? signed_field(5, 19) : 0;
  }

  // For a direct call, how many bytes ahead it leads.
  std::optional<int64_t> call_distance() const {
    if (!is(0xfc000000, 0x94000000)) return std::nullopt;
    return int64_t{signed_field(0, 26)} * 4;
  }

  // For `adr x8` of an earlier instruction, how many instructions back that is.
  size_t adr_distance() const { return is(0xff80001f, 0x10800008) ? -signed_field(5, 19) : 0; }

 private:
  bool is(uint32_t mask, uint32_t value) const { return (bits_ & mask) == value; }
  int32_t signed_field(unsigned low, unsigned width) const {
    return static_cast<int32_t>(bits_ << (32 - low - width)) >> (32 - width);
  }

  uint32_t bits_ = 0;
};

}  // namespace jitagent::unwind::aarch64
