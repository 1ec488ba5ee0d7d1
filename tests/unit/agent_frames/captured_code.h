// Code that each JDK generated, from tests/fixtures/hotspot.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/jvmti/frames/frame_rules.h"

namespace jitagent::test {

inline constexpr std::array kCapturedJdks = {8, 11, 17, 21, 25};

struct CapturedCode {
  // As objdump read it.
  struct Instruction {
    uint32_t offset;
    uint32_t length;
    std::string text;
  };

  op_code_kind kind;
  uint64_t vma;
  std::string name;
  std::vector<uint8_t> bytes;
  std::vector<Instruction> instructions;

  jvmti::frames::RuleList rules() const {
    return jvmti::frames::recognise_frames(opagent::Architecture::kX86_64, kind, name, bytes);
  }
  // The first instruction, from index `from` on, whose text starts so. Throws if there is none.
  size_t index_of(std::string_view start, size_t from = 0) const;
};

const std::vector<CapturedCode>& captured_code(int jdk);
// The first piece whose name contains `part`. Throws if there is none.
const CapturedCode& captured_code(int jdk, std::string_view part);

// Spaces between the digits are ignored.
std::vector<uint8_t> from_hex(std::string_view digits);

}  // namespace jitagent::test
