// Code that each JDK generated, from tests/fixtures/hotspot.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/jvmti/frames/frame_rules.h"

namespace jitagent::test {

using opagent::Architecture;

struct CapturedJdk {
  Architecture architecture;
  int version;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 objects to the code that it generates
  auto operator<=>(const CapturedJdk&) const = default;
};

std::vector<CapturedJdk> all_captured_jdks();

struct CapturedCode {
  // As objdump read it.
  struct Instruction {
    uint32_t offset;
    uint32_t length;
    std::string text;
  };

  Architecture architecture;
  op_code_kind kind;
  uint64_t vma;
  std::string name;
  std::vector<uint8_t> bytes;
  std::vector<Instruction> instructions;

  jvmti::frames::RuleList rules() const {
    return jvmti::frames::recognise_frames(architecture, kind, name, bytes);
  }
  // The first instruction, from index `from` on, whose text starts so. Throws if there is none.
  size_t index_of(std::string_view start, size_t from = 0) const;
};

const std::vector<CapturedCode>& captured_code(CapturedJdk jdk);
// The first piece whose name contains `part`. Throws if there is none.
const CapturedCode& captured_code(CapturedJdk jdk, std::string_view part);

// The caller's stack pointer, the return address and the caller's frame pointer, as in
// "rsp+8 [rsp+0] rbp+0". Throws if there are no rules.
std::string describe_rule_at(Architecture architecture, const jvmti::frames::RuleList& rules,
                             size_t offset);

// Spaces between the digits are ignored.
std::vector<uint8_t> from_hex(std::string_view digits);

}  // namespace jitagent::test
