#include "tools/annotate/disassembler.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::annotate {
namespace {

using Flow = Instruction::Flow;

constexpr uint64_t kArmInstructionSize = 4;

Flow x86_flow(std::string_view mnemonic) {
  mnemonic.remove_prefix(mnemonic.rfind(' ') + 1);
  if (mnemonic == "call") return Flow::kCall;
  if (mnemonic == "jmp") return Flow::kJump;
  if (mnemonic.starts_with('j') || mnemonic.starts_with("loop")) return Flow::kBranch;
  return mnemonic == "ret" || mnemonic == "hlt" || mnemonic == "ud2" ? Flow::kStop : Flow::kOnward;
}

Flow arm_flow(std::string_view mnemonic) {
  if (mnemonic == "bl" || mnemonic == "blr") return Flow::kCall;
  if (mnemonic == "b" || mnemonic == "br") return Flow::kJump;
  if (mnemonic.starts_with("b.") || mnemonic == "cbz" || mnemonic == "cbnz" || mnemonic == "tbz" ||
      mnemonic == "tbnz") {
    return Flow::kBranch;
  }
  return mnemonic.starts_with("ret") || mnemonic == "brk" ? Flow::kStop : Flow::kOnward;
}

// Capstone writes a direct target last, as a number.
void take_target(Instruction& instruction) {
  const size_t start = instruction.operands.rfind(' ') + 1;
  std::string_view word = std::string_view(instruction.operands).substr(start);
  if (word.starts_with('#')) word.remove_prefix(1);
  if (word.empty() || word[0] < '0' || word[0] > '9') return;
  if (word.starts_with("0x")) word.remove_prefix(2);
  uint64_t target = 0;
  if (std::from_chars(word.begin(), word.end(), target, 16).ptr != word.end()) return;
  instruction.target = target;
  instruction.operands.resize(start);
}

}  // namespace

Disassembler::Disassembler(const std::string& architecture) : is_x86_(architecture == "x86_64") {
  if (!is_x86_ && architecture != "aarch64" && architecture != "arm64") {
    throw Error("the recording is of a machine of the kind " + architecture,
                "annotate decodes x86-64 and aarch64. `jitagent report --by line` works for any.");
  }
  const cs_err status = is_x86_ ? cs_open(CS_ARCH_X86, CS_MODE_64, &capstone_)
                                : cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone_);
  if (status != CS_ERR_OK) throw Error(std::string("Capstone: ") + cs_strerror(status));
}

Disassembler::~Disassembler() {
  cs_close(&capstone_);
}

std::optional<Instruction> Disassembler::decode_one(std::span<const uint8_t> code,
                                                    uint64_t runtime_addr) const {
  if (auto instruction = is_x86_ ? decode_with_zydis(code, runtime_addr) : std::nullopt) {
    return instruction;
  }
  cs_insn* decoded = nullptr;
  if (cs_disasm(capstone_, code.data(), code.size(), runtime_addr, 1, &decoded) == 0) {
    return std::nullopt;
  }
  Instruction instruction;
  instruction.size = decoded->size;
  instruction.mnemonic = decoded->mnemonic;
  instruction.operands = decoded->op_str;
  cs_free(decoded, 1);
  instruction.flow = (is_x86_ ? x86_flow : arm_flow)(instruction.mnemonic);
  if (instruction.flow != Flow::kOnward && instruction.flow != Flow::kStop)
    take_target(instruction);
  return instruction;
}

std::vector<Instruction> Disassembler::decode(std::span<const uint8_t> code, uint64_t runtime_addr,
                                              std::span<const uint64_t> starts) const {
  constexpr size_t kBytesShown = 16;
  std::vector<Instruction> instructions;
  std::set<uint64_t> targets;
  for (uint64_t offset = 0; offset < code.size(); offset += instructions.back().size) {
    const auto next_start = std::upper_bound(starts.begin(), starts.end(), offset);
    uint64_t end =
        std::min<uint64_t>(next_start == starts.end() ? UINT64_MAX : *next_start, code.size());
    std::optional<Instruction> instruction =
        decode_one(code.subspan(offset, end - offset), runtime_addr + offset);
    if (!instruction) {
      // On x86 a guess at the next start would make up instructions, so go to one that is known.
      if (!is_x86_) end = std::min(end, offset + kArmInstructionSize);
      if (const auto target = targets.upper_bound(offset); target != targets.end()) {
        end = std::min(end, *target);
      }
      instruction.emplace().size = end - offset;
      instruction->operands = to_hex(code.subspan(offset, std::min(end - offset, kBytesShown)));
      if (end - offset > kBytesShown) instruction->operands += "...";
    }
    instruction->offset = offset;
    if (instruction->target) targets.insert(*instruction->target - runtime_addr);
    instructions.push_back(std::move(*instruction));
  }
  return instructions;
}

}  // namespace jitagent::annotate
