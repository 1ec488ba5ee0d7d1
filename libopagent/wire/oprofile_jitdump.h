// OProfile's dump format. Fields are in the writer's byte order, timestamps are wall-clock seconds,
// and the header and every record are padded with zeros to kAlignment.
#pragma once

#include <cstdint>

namespace jitagent::wire::oprofile {

inline constexpr uint32_t kMagic = 0x4F74496A;
inline constexpr uint32_t kVersion = 1;
inline constexpr uint32_t kAlignment = 8;

// Followed by the BFD target name and a NUL.
struct FileHeader {
  uint32_t magic;
  uint32_t version;
  uint32_t total_size;
  uint32_t bfd_arch;
  uint32_t bfd_mach;
  uint32_t padding;
  uint64_t timestamp;
};
static_assert(sizeof(FileHeader) == 32);

enum RecordId : uint32_t {
  kCodeLoad = 0,
  kCodeUnload = 1,
  kCodeClose = 2,
  kDebugInfo = 3,
};

struct RecordPrefix {
  uint32_t id;
  uint32_t total_size;
  uint64_t timestamp;
};
static_assert(sizeof(RecordPrefix) == 16);

// Followed by the name, a NUL and, unless code_addr is 0, the code.
struct CodeLoad {
  RecordPrefix prefix;
  uint64_t vma;
  uint64_t code_addr;
  uint32_t code_size;
  uint32_t padding;
};
static_assert(sizeof(CodeLoad) == 40);

struct CodeUnload {
  RecordPrefix prefix;
  uint64_t vma;
};
static_assert(sizeof(CodeUnload) == 24);

// Describes the latest earlier CodeLoad with this code_addr. Followed by nr_entry unaligned
// entries: unsigned long vma, uint32_t line, the file name and a NUL.
struct DebugInfo {
  RecordPrefix prefix;
  uint64_t code_addr;
  uint32_t nr_entry;
  uint32_t padding;
};
static_assert(sizeof(DebugInfo) == 32);

}  // namespace jitagent::wire::oprofile
