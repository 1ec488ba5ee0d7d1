#include "agent/jvmti/hotspot/tier_finder.h"

#include <algorithm>
#include <cerrno>

namespace jitagent::jvmti::hotspot {
namespace {

// Relocations and constants lie between the header and the code.
constexpr uintptr_t kFurthestHeader = 1 << 20;
// Then the headers are not what the tables say, and searching only costs time.
constexpr int kMostFailures = 16;

constexpr int32_t kNotOsr = -1;
constexpr int kTopLevel = 4;
constexpr const char* kTierNames[][2] = {{"C1 level 1", "C1 level 1 OSR"},
                                         {"C1 level 2", "C1 level 2 OSR"},
                                         {"C1 level 3", "C1 level 3 OSR"},
                                         {"C2", "C2 OSR"},
                                         {"level 4", "level 4 OSR"}};

}  // namespace

void TierFinder::describe(op_function& function) {
  if (failures_in_a_row_ >= kMostFailures) return;
  VmMemory memory;
  errno = 0;
  // The header lies as a rule in the code's first block, or in the last block of the body before.
  // Both are readable, since HotSpot never gives back memory that has held code.
  const auto code = static_cast<uintptr_t>(function.vma);
  uintptr_t block = code / kBlockSize * kBlockSize;
  const auto slot_for = [&](uintptr_t at) -> auto& {
    return code_blocks_[at / kBlockSize % code_blocks_.size()];
  };
  if (slot_for(block - kBlockSize).load(std::memory_order_relaxed) == block - kBlockSize)
    block -= kBlockSize;
  if (function.code_size != 0) {
    const uintptr_t last = (code + function.code_size - 1) / kBlockSize * kBlockSize;
    slot_for(last).store(last, std::memory_order_relaxed);
  }
  bool found = search(reinterpret_cast<const char*>(block), code - block, block, memory, function);
  std::vector<char> copy;
  while (!found && code - block < kFurthestHeader) {
    block -= kBlockSize;
    copy.resize(std::min(2 * kBlockSize, code - block));
    if (!memory.read(block, copy.data(), copy.size())) break;
    found = search(copy.data(), copy.size(), block, memory, function);
  }
  if (!found && (errno == EMFILE || errno == ENFILE)) return;  // no pipe, which may pass
  failures_in_a_row_.store(found ? 0 : failures_in_a_row_ + 1, std::memory_order_relaxed);
}

// `bytes` is the memory at `address`. The nearest header that points to the code is its own.
bool TierFinder::search(const char* bytes, size_t size, uintptr_t address, VmMemory& memory,
                        op_function& function) {
  constexpr size_t kWord = sizeof(uintptr_t);
  const size_t header_size =
      std::max({fields_.name + kWord, fields_.code + kWord, fields_.comp_level + size_t{1},
                fields_.entry_bci + size_t{4}});
  if (size < header_size) return false;
  for (size_t end = (size - header_size) / kWord * kWord + kWord; end != 0; end -= kWord) {
    const size_t offset = end - kWord;
    const char* header = bytes + offset;
    const uintptr_t code = fields_.code_is_address
                               ? value_at<uintptr_t>(header + fields_.code)
                               : address + offset + value_at<uint32_t>(header + fields_.code);
    if (code != function.vma) continue;
    const Kind kind = kind_named(value_at<uintptr_t>(header + fields_.name), memory);
    if (kind == Kind::kOther) continue;
    set_tier(kind, value_at<uint8_t>(header + fields_.comp_level),
             value_at<int32_t>(header + fields_.entry_bci) != kNotOsr, function);
    return true;
  }
  return false;
}

TierFinder::Kind TierFinder::kind_named(uintptr_t name, VmMemory& memory) {
  if (name == 0) return Kind::kOther;
  if (name != compiled_name_ && name != wrapper_name_) {
    const std::string text = memory.read_name(name);
    if (text == "nmethod") compiled_name_ = name;
    if (text == "native nmethod") wrapper_name_ = name;
  }
  if (name == compiled_name_) return Kind::kCompiled;
  return name == wrapper_name_ ? Kind::kWrapper : Kind::kOther;
}

void TierFinder::set_tier(Kind kind, int level, bool is_osr, op_function& function) const {
  if (kind == Kind::kWrapper) {
    function.tier_name = "native wrapper";
    function.tier_grade = OP_TIER_WRAPPER;
  } else if (level >= 1 && level <= kTopLevel) {
    function.tier_name = kTierNames[level == kTopLevel && has_graal_ ? level : level - 1][is_osr];
    function.tier_grade = level == kTopLevel ? OP_TIER_OPTIMIZED : OP_TIER_BASELINE;
  }
}

}  // namespace jitagent::jvmti::hotspot
