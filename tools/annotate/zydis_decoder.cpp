#include <Zydis/Zydis.h>

#include "tools/annotate/disassembler.h"

namespace jitagent::annotate {
namespace {

ZydisFormatter make_formatter() {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_AUTO);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                             ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  }
  return formatter;
}

Instruction::Flow flow_in_zydis(const ZydisDecodedInstruction& decoded) {
  using Flow = Instruction::Flow;
  if (decoded.meta.category == ZYDIS_CATEGORY_CALL) return Flow::kCall;
  if (decoded.meta.category == ZYDIS_CATEGORY_COND_BR) return Flow::kBranch;
  if (decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR) return Flow::kJump;
  const bool stops = decoded.meta.category == ZYDIS_CATEGORY_RET ||
                     decoded.mnemonic == ZYDIS_MNEMONIC_HLT ||
                     decoded.mnemonic == ZYDIS_MNEMONIC_UD2;
  return stops ? Flow::kStop : Flow::kOnward;
}

}  // namespace

std::optional<Instruction> decode_with_zydis(std::span<const uint8_t> code, uint64_t runtime_addr) {
  static const ZydisFormatter formatter = make_formatter();
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  char buffer[256];
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands)) ||
      ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                  decoded.operand_count_visible, buffer,
                                                  sizeof buffer, runtime_addr, nullptr))) {
    return std::nullopt;
  }
  Instruction instruction;
  instruction.size = decoded.length;
  instruction.flow = flow_in_zydis(decoded);
  // A prefix such as "lock" belongs to the mnemonic.
  const std::string text = buffer;
  const size_t end = text.find(' ', text.find(ZydisMnemonicGetString(decoded.mnemonic)));
  instruction.mnemonic = text.substr(0, end);
  if (end != std::string::npos) instruction.operands = text.substr(end + 1);
  for (const ZydisDecodedOperand& operand : std::span(operands, decoded.operand_count_visible)) {
    if (operand.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) continue;
    if (operand.imm.is_relative) {
      instruction.target = runtime_addr + decoded.length + operand.imm.value.u;
      instruction.operands.clear();
    } else if (operand.size == 64) {
      instruction.constant = operand.imm.value.u;
    }
  }
  return instruction;
}

}  // namespace jitagent::annotate
