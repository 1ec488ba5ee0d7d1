// A dump as a sequence of records, in perf's format or OProfile's and in either byte order.
// Records are framed first and decoded on demand. Names and bytes are views into the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/byte_reader.h"

namespace jitagent::jitdump {

enum class Format : uint8_t { kPerf, kOprofile };

// What a dump's timestamps count.
enum class Clock : uint8_t {
  kMonotonicNs,
  kCpuCounter,   // JITDUMP_USE_ARCH_TIMESTAMP; the recording says how to convert it
  kWallSeconds,  // OProfile's format
};

struct Header {
  Format format = Format::kPerf;
  Clock clock = Clock::kMonotonicNs;
  bool swapped = false;  // written in the other byte order than this machine's
  uint32_t version = 0;
  uint32_t size = 0;
  uint64_t timestamp = 0;  // V8 puts the wall clock here, whatever its records use

  // perf's format only.
  uint32_t elf_mach = 0;
  uint32_t pid = 0;  // in the writer's own pid namespace
  uint64_t flags = 0;
  bool written_by_v8 = false;

  // OProfile's format only.
  std::string_view bfd_target;
};

enum class RecordKind : uint8_t {
  kLoad,
  kMove,
  kDebugInfo,
  kClose,
  kUnwindingInfo,
  kUnload,  // OProfile's; in perf's format unloads are extensions
  kUnknown,
};
inline constexpr size_t kRecordKindCount = 7;

// "load", "move", "debug_info", "close", "unwinding_info", "unload" or "unknown".
std::string_view name_of(RecordKind kind);

struct Record {
  RecordKind kind = RecordKind::kUnknown;
  uint32_t id = 0;
  uint32_t size = 0;
  uint64_t file_offset = 0;
  uint64_t timestamp = 0;
  ByteReader payload;  // what follows the prefix
};

struct Load {
  uint32_t pid = 0;  // pid, tid and code_index are 0 in OProfile's format
  uint32_t tid = 0;
  uint64_t vma = 0;
  uint64_t code_addr = 0;
  uint64_t code_size = 0;
  uint64_t code_index = 0;
  std::string_view name;
  Bytes code;  // code_size bytes, or none when the writer left them out
  uint64_t code_file_offset = 0;
  uint32_t padding = 0;  // bytes of the record that are neither name nor code
};

struct Move {
  // How earlier releases of libopagent had perf map an unwinding table. Nothing moves.
  bool only_maps() const { return old_code_addr == new_code_addr; }

  uint32_t pid = 0;
  uint32_t tid = 0;
  uint64_t vma = 0;
  uint64_t old_code_addr = 0;
  uint64_t new_code_addr = 0;
  uint64_t code_size = 0;
  uint64_t code_index = 0;
};

struct LineEntry {
  uint64_t addr = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string_view file;
};

// A line entry this close before its code covers the code's start. Erlang puts a function's first
// line on the header that precedes it.
inline constexpr uint64_t kLongestLeadIn = 64;

// A DebugInfo record, with what one pass over its entries shows.
struct DebugInfo {
  uint64_t code_addr = 0;
  uint64_t entry_count = 0;
  uint64_t lowest_addr = UINT64_MAX;
  uint64_t highest_addr = 0;
  bool sorted = true;
  bool closed = false;  // the last entry only repeats the one before, to mark where that ends
  bool abbreviates_files = false;  // uses the file name that means "as before"
  ByteReader trailer;              // what follows the last entry
};

struct UnwindingInfo {
  // The next load is no code. It has perf map an unwinding table where that hides nothing.
  bool marks_shadow() const;

  Bytes eh_frame;  // empty when the writer only asks for frame pointers to be followed
  Bytes eh_frame_hdr;
  uint64_t mapped_size = 0;
};

// Why the records stop before the file does.
struct Tear {
  enum class Kind : uint8_t {
    kCut,       // the last record is incomplete: its writer died, or is still at work
    kZeroTail,  // space that the writer reserved and never used
    kCorrupt,   // a size that no record can have
  };

  Kind kind = Kind::kCut;
  uint64_t file_offset = 0;
  std::string cause;
  uint64_t timestamp = 0;  // of the record that was cut; 0: unknown
};

// Throws an Error unless the bytes start like a dump. For InputFile::open.
void check_magic(ByteReader start);

// The decoders throw an Error for a record whose contents do not fit its size. The records after
// such a one can still be read.
class RecordReader {
 public:
  // Throws an Error when the header is missing, cut or of an unknown version.
  explicit RecordReader(ByteReader file);

  const Header& header() const { return header_; }

  // Nothing at the end of the file, or at a tear. Never throws.
  std::optional<Record> next();
  const std::optional<Tear>& tear() const { return tear_; }

  // The record that next() once gave at this offset.
  Record record_at(uint64_t file_offset) const;

  Load load(const Record& record) const;
  Move move(const Record& record) const;
  uint64_t unloaded_vma(const Record& record) const;
  UnwindingInfo unwinding_info(const Record& record) const;
  // Appends the entries, in the file's order, to `entries` if that is given.
  DebugInfo debug_info(const Record& record, std::vector<LineEntry>* entries = nullptr) const;

 private:
  Record read_record(ByteReader& reader) const;

  ByteReader file_;
  ByteReader rest_;
  Header header_;
  std::optional<Tear> tear_;
};

}  // namespace jitagent::jitdump
