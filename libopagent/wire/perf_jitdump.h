// perf's jitdump format. Fields are in the writer's byte order; records are not aligned.
#pragma once

#include <cstdint>
#include <string_view>

namespace jitagent::wire::perf {

inline constexpr uint32_t kMagic = 0x4A695444;
inline constexpr uint32_t kVersion = 1;
inline constexpr uint64_t kFlagArchTimestamp = 1;

struct FileHeader {
  uint32_t magic;
  uint32_t version;
  uint32_t total_size;
  uint32_t elf_mach;
  uint32_t pad1;
  uint32_t pid;
  uint64_t timestamp;
  uint64_t flags;
};
static_assert(sizeof(FileHeader) == 40);

enum RecordId : uint32_t {
  kCodeLoad = 0,
  kCodeMove = 1,
  kDebugInfo = 2,
  kCodeClose = 3,
  kUnwindingInfo = 4,
};

struct RecordPrefix {
  uint32_t id;
  uint32_t total_size;
  uint64_t timestamp;
};
static_assert(sizeof(RecordPrefix) == 16);

// Followed by the name, a NUL and code_size bytes of code, which end the record.
struct CodeLoad {
  RecordPrefix prefix;
  uint32_t pid;
  uint32_t tid;
  uint64_t vma;
  uint64_t code_addr;
  uint64_t code_size;
  uint64_t code_index;
};
static_assert(sizeof(CodeLoad) == 56);

// It crashes perf inject from 6.17 on: read, never write. Earlier releases of libopagent wrote one
// with two equal addresses for a shadow (cfi/placement.h), which moves nothing.
struct CodeMove {
  RecordPrefix prefix;
  uint32_t pid;
  uint32_t tid;
  uint64_t vma;
  uint64_t old_code_addr;
  uint64_t new_code_addr;
  uint64_t code_size;
  uint64_t code_index;
};
static_assert(sizeof(CodeMove) == 64);

// Describes the next CodeLoad. Followed by nr_entry DebugEntry, then perhaps extension.h's trailer.
struct DebugInfo {
  RecordPrefix prefix;
  uint64_t code_addr;
  uint64_t nr_entry;
};
static_assert(sizeof(DebugInfo) == 32);

// Followed by the file name and a NUL. Covers the bytes up to the next entry; the last covers none.
struct DebugEntry {
  uint64_t addr;
  uint32_t lineno;
  uint32_t discrim;
};
static_assert(sizeof(DebugEntry) == 16);

// A file name that means "as in the entry before". It garbles perf 6.1's output: read, never write.
inline constexpr char kSameFileName[] = "\xff";

// Describes the next CodeLoad. Followed by .eh_frame, .eh_frame_hdr and padding to 8 bytes.
struct UnwindingInfo {
  RecordPrefix prefix;
  uint64_t unwinding_size;
  uint64_t eh_frame_hdr_size;
  uint64_t mapped_size;
};
static_assert(sizeof(UnwindingInfo) == 40);

// An UnwindingInfo whose whole table is these bytes makes the next CodeLoad a shadow
// (cfi/placement.h): no code, but a second mapping of the file of the CodeLoad after it.
inline constexpr std::string_view kShadowTable = "JITAGENT";

}  // namespace jitagent::wire::perf
