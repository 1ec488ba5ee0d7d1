// Machine code as text, for x86-64 and aarch64, whichever machine we run on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace jitagent::annotate {

struct Instruction {
  enum class Flow : uint8_t { kOnward, kCall, kBranch, kJump, kStop };  // a kBranch is conditional

  uint64_t offset = 0;
  uint64_t size = 0;
  std::string mnemonic;  // empty: these bytes could not be decoded
  std::string operands;  // without the target
  Flow flow = Flow::kOnward;
  std::optional<uint64_t> target;    // of a direct call or jump
  std::optional<uint64_t> constant;  // 64 bits, which may be an address for a later call
};

class Disassembler {
 public:
  // Throws an Error for an architecture that it does not know.
  explicit Disassembler(const std::string& architecture);
  Disassembler(const Disassembler&) = delete;
  ~Disassembler();

  // Covers every byte. An instruction is known to start at each of the ascending `starts`, which
  // puts the decoding back in step after data, or after code that was patched later.
  std::vector<Instruction> decode(std::span<const uint8_t> code, uint64_t runtime_addr,
                                  std::span<const uint64_t> starts) const;

 private:
  std::optional<Instruction> decode_one(std::span<const uint8_t> code, uint64_t runtime_addr) const;

  bool is_x86_;
  size_t capstone_ = 0;
};

// Defined by zydis_decoder.cpp, or by no_zydis.cpp, which decodes nothing.
std::optional<Instruction> decode_with_zydis(std::span<const uint8_t> code, uint64_t runtime_addr);

}  // namespace jitagent::annotate
