#include "agent/jvmti/hotspot/header_finder.h"

#include <algorithm>
#include <cerrno>
#include <utility>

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

BodyFacts HeaderFinder::describe(uintptr_t code, uint32_t reported_size) {
  BodyFacts facts{reported_size};
  if (failures_in_a_row_ >= kMostFailures) return facts;
  VmMemory memory;
  errno = 0;
  // The header lies as a rule in the code's first block, or in the last block of the body before.
  // Both are readable, since HotSpot never gives back memory that has held code.
  uintptr_t block = code / kBlockSize * kBlockSize;
  const auto slot_for = [&](uintptr_t at) -> auto& {
    return code_blocks_[at / kBlockSize % code_blocks_.size()];
  };
  if (slot_for(block - kBlockSize).load(std::memory_order_relaxed) == block - kBlockSize)
    block -= kBlockSize;
  if (reported_size != 0) {
    const uintptr_t last = (code + reported_size - 1) / kBlockSize * kBlockSize;
    slot_for(last).store(last, std::memory_order_relaxed);
  }
  bool found =
      search(reinterpret_cast<const char*>(block), code - block, block, code, memory, facts);
  std::vector<char> copy;
  while (!found && code - block < kFurthestHeader) {
    block -= kBlockSize;
    copy.resize(std::min(2 * kBlockSize, code - block));
    if (!memory.read(block, copy.data(), copy.size())) break;
    found = search(copy.data(), copy.size(), block, code, memory, facts);
  }
  if (!found && (errno == EMFILE || errno == ENFILE)) return facts;  // no pipe, which may pass
  failures_in_a_row_.store(found ? 0 : failures_in_a_row_ + 1, std::memory_order_relaxed);
  return facts;
}

// `bytes` is the memory at `address`. The nearest header that points to the code is its own.
bool HeaderFinder::search(const char* bytes, size_t size, uintptr_t address, uintptr_t code,
                          VmMemory& memory, BodyFacts& facts) {
  constexpr size_t kWord = sizeof(uintptr_t);
  const size_t header_size = std::max(
      {fields_.name + kWord, fields_.code + kWord, fields_.comp_level + size_t{1},
       fields_.entry_bci + size_t{4},
       fields_.extent ? std::max(fields_.extent->size, fields_.extent->code_end) + size_t{4} : 0});
  if (size < header_size) return false;
  for (size_t end = (size - header_size) / kWord * kWord + kWord; end != 0; end -= kWord) {
    const size_t offset = end - kWord;
    const char* header = bytes + offset;
    const uintptr_t its_code = fields_.code_is_address
                                   ? value_at<uintptr_t>(header + fields_.code)
                                   : address + offset + value_at<uint32_t>(header + fields_.code);
    if (its_code != code) continue;
    const Kind kind = kind_named(value_at<uintptr_t>(header + fields_.name), memory);
    if (kind == Kind::kOther) continue;
    set_tier(kind, value_at<uint8_t>(header + fields_.comp_level),
             value_at<int32_t>(header + fields_.entry_bci) != kNotOsr, facts);
    if (fields_.extent) include_stubs(header, code - (address + offset), facts);
    return true;
  }
  return false;
}

HeaderFinder::Kind HeaderFinder::kind_named(uintptr_t name, VmMemory& memory) {
  if (name == 0) return Kind::kOther;
  if (name != compiled_name_ && name != wrapper_name_) {
    const std::string text = memory.read_name(name);
    if (text == "nmethod") compiled_name_ = name;
    if (text == "native nmethod") wrapper_name_ = name;
  }
  if (name == compiled_name_) return Kind::kCompiled;
  return name == wrapper_name_ ? Kind::kWrapper : Kind::kOther;
}

void HeaderFinder::set_tier(Kind kind, int level, bool is_osr, BodyFacts& facts) const {
  if (kind == Kind::kWrapper) {
    facts.tier_name = "native wrapper";
    facts.tier_grade = OP_TIER_WRAPPER;
  } else if (level >= 1 && level <= kTopLevel) {
    facts.tier_name = kTierNames[level == kTopLevel && has_graal_ ? level : level - 1][is_osr];
    facts.tier_grade = level == kTopLevel ? OP_TIER_OPTIMIZED : OP_TIER_BASELINE;
  }
}

// JDK 8 and 11 report a body without the stubs at its end: the ways into the interpreter, and the
// handlers of exceptions and deoptimization. Their samples would get the name of whatever had those
// addresses before, or gets them next.
void HeaderFinder::include_stubs(const char* header, uint64_t code_offset, BodyFacts& facts) const {
  const auto size = value_at<int32_t>(header + fields_.extent->size);
  const auto end = value_at<int32_t>(header + fields_.extent->code_end);
  if (end <= size && std::cmp_greater(end, code_offset + facts.code_size)) {
    facts.code_size = static_cast<uint32_t>(end - code_offset);
  }
}

}  // namespace jitagent::jvmti::hotspot
