// For a build without Zydis. Capstone then decodes x86-64 too.
#include "tools/annotate/disassembler.h"

namespace jitagent::annotate {

std::optional<Instruction> decode_with_zydis(std::span<const uint8_t> /*code*/,
                                             uint64_t /*runtime_addr*/) {
  return std::nullopt;
}

}  // namespace jitagent::annotate
