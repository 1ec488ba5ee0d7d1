#include "tools/jitdump/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "libopagent/wire/oprofile_jitdump.h"
#include "libopagent/wire/perf_jitdump.h"
#include "tools/base/error.h"

namespace jitagent::jitdump {
namespace {

namespace perf = wire::perf;
namespace oprofile = wire::oprofile;

constexpr size_t kPrefixSize = sizeof(perf::RecordPrefix);
static_assert(sizeof(oprofile::RecordPrefix) == kPrefixSize);

// V8 fills the header's unused field with this.
constexpr uint32_t kV8Padding = 0xDEADBEEF;

constexpr const char* kWhichFile =
    "Name the jit-PID.dump that the profiled process wrote, usually in /tmp/jitted-PID-*/.";

// Leaves the reader behind the magic, and in the file's byte order.
Format read_magic(ByteReader& file) {
  if (file.at_end()) file.fail("the file is empty", kWhichFile);
  const ByteReader start = file;
  if (as_text(file.rest()).starts_with("PERFILE2")) {
    start.fail("this is a perf recording, not a dump", "Read it with 'jitagent report -i FILE'.");
  }
  const uint32_t magic = file.remaining() < sizeof(uint32_t) ? 0 : file.u32();
  for (const bool swapped : {false, true}) {
    file.set_swapped(swapped);
    const uint32_t value = swapped ? byte_swap(magic) : magic;
    if (value == perf::kMagic) return Format::kPerf;
    if (value == oprofile::kMagic) return Format::kOprofile;
  }
  start.fail("this is not a JIT dump", kWhichFile);
}

Header read_header(ByteReader& file) {
  const size_t file_size = file.remaining();
  Header header;
  header.format = read_magic(file);
  header.swapped = file.swapped();
  const bool is_perf = header.format == Format::kPerf;
  const size_t minimum_size = is_perf ? sizeof(perf::FileHeader) : sizeof(oprofile::FileHeader);
  if (file_size < minimum_size) {
    throw Error::at(file.path(), file_size, "the file ends inside its header",
                    "Its writer has only just started, or could not write; is the disk full?");
  }

  const ByteReader at_version = file;
  header.version = file.u32();
  if (header.version > (is_perf ? perf::kVersion : oprofile::kVersion)) {
    at_version.fail(fmt::format("the dump has version {}, which is unknown", header.version),
                    "Try a newer jitagent.");
  }
  const ByteReader at_size = file;
  header.size = file.u32();
  if (header.size < minimum_size || header.size > file_size) {
    at_size.fail(fmt::format("the header claims {} bytes; the minimum is {}, the file has {}",
                             header.size, minimum_size, file_size),
                 "The file is cut or damaged; record again.");
  }

  ByteReader fields = file.slice(header.size - offsetof(perf::FileHeader, elf_mach));
  if (is_perf) {
    header.elf_mach = fields.u32();
    header.written_by_v8 = fields.u32() == kV8Padding;
    header.pid = fields.u32();
    header.timestamp = fields.u64();
    header.flags = fields.u64();
    if ((header.flags & perf::kFlagArchTimestamp) != 0) header.clock = Clock::kCpuCounter;
  } else {
    fields.skip(offsetof(oprofile::FileHeader, timestamp) -
                offsetof(oprofile::FileHeader, bfd_arch));
    header.clock = Clock::kWallSeconds;
    header.timestamp = fields.u64();
    header.bfd_target = as_text(fields.rest()).substr(0, as_text(fields.rest()).find('\0'));
  }
  return header;
}

RecordKind kind_of(Format format, uint32_t id) {
  if (format == Format::kPerf) {
    if (id == perf::kCodeLoad) return RecordKind::kLoad;
    if (id == perf::kCodeMove) return RecordKind::kMove;
    if (id == perf::kDebugInfo) return RecordKind::kDebugInfo;
    if (id == perf::kCodeClose) return RecordKind::kClose;
    if (id == perf::kUnwindingInfo) return RecordKind::kUnwindingInfo;
  } else {
    if (id == oprofile::kCodeLoad) return RecordKind::kLoad;
    if (id == oprofile::kCodeUnload) return RecordKind::kUnload;
    if (id == oprofile::kCodeClose) return RecordKind::kClose;
    if (id == oprofile::kDebugInfo) return RecordKind::kDebugInfo;
  }
  return RecordKind::kUnknown;
}

// Looks at both ends only: reading gigabytes of reserved space would bring them all into memory.
bool is_zeros(std::string_view bytes) {
  const size_t looked_at = std::min<size_t>(bytes.size(), 256 << 10);
  return bytes.substr(0, looked_at).find_first_not_of('\0') == std::string_view::npos &&
         bytes.find_first_not_of('\0', bytes.size() - looked_at) == std::string_view::npos;
}

std::optional<Tear> tear_at(Format format, ByteReader rest) {
  const uint64_t offset = rest.file_offset();
  const Bytes bytes = rest.rest();
  if (bytes.size() < kPrefixSize) {
    return Tear{Tear::Kind::kCut, offset, "the file ends inside a record's prefix"};
  }
  const bool known = kind_of(format, rest.u32()) != RecordKind::kUnknown;
  const uint32_t size = rest.u32();
  if (size > bytes.size()) {
    return Tear{Tear::Kind::kCut, offset,
                fmt::format("a record claims {} bytes, but only {} remain", size, bytes.size()),
                known ? rest.u64() : 0};
  }
  if (size >= kPrefixSize) return std::nullopt;
  if (is_zeros(as_text(bytes))) {
    return Tear{Tear::Kind::kZeroTail, offset, "the rest of the file is zeros"};
  }
  return Tear{Tear::Kind::kCorrupt, offset,
              fmt::format("a record claims {} bytes, minimum {}", size, kPrefixSize)};
}

void check_range(const ByteReader& where, uint64_t addr, uint64_t size) {
  if (size > UINT64_MAX - addr) {
    where.fail(fmt::format("{} bytes of code at {:#x} pass the end of memory", size, addr));
  }
}

// OProfile's line entries hold an `unsigned long`, and only the target's name says how long that
// is.
bool has_32_bit_addresses(const Header& header) {
  return header.bfd_target.starts_with("elf32");
}

}  // namespace

std::string_view name_of(RecordKind kind) {
  constexpr std::array<std::string_view, kRecordKindCount> kNames = {
      "load", "move", "debug_info", "close", "unwinding_info", "unload", "unknown"};
  return kNames[static_cast<size_t>(kind)];
}

bool UnwindingInfo::marks_shadow() const {
  return eh_frame.empty() && as_text(eh_frame_hdr) == perf::kShadowTable;
}

void check_magic(ByteReader start) {
  read_magic(start);
}

RecordReader::RecordReader(ByteReader file)
    : file_(file), rest_(file), header_(read_header(rest_)) {
  file_.set_swapped(header_.swapped);
}

std::optional<Record> RecordReader::next() {
  if (rest_.at_end() || tear_) return std::nullopt;
  tear_ = tear_at(header_.format, rest_);
  if (tear_) return std::nullopt;
  return read_record(rest_);
}

Record RecordReader::record_at(uint64_t file_offset) const {
  ByteReader reader = file_;
  reader.skip(file_offset);
  return read_record(reader);
}

Record RecordReader::read_record(ByteReader& reader) const {
  Record record;
  record.file_offset = reader.file_offset();
  record.id = reader.u32();
  record.kind = kind_of(header_.format, record.id);
  record.size = reader.u32();
  record.timestamp = reader.u64();
  record.payload = reader.slice(std::max<size_t>(record.size, kPrefixSize) - kPrefixSize);
  return record;
}

Load RecordReader::load(const Record& record) const {
  ByteReader payload = record.payload;
  Load load;
  const bool is_perf = header_.format == Format::kPerf;
  if (is_perf) {
    load.pid = payload.u32();
    load.tid = payload.u32();
  }
  load.vma = payload.u64();
  load.code_addr = payload.u64();
  if (is_perf) {
    load.code_size = payload.u64();
    load.code_index = payload.u64();
  } else {
    load.code_size = payload.u32();
    payload.skip(sizeof(oprofile::CodeLoad::padding));
  }
  check_range(record.payload, is_perf ? load.code_addr : load.vma, load.code_size);
  load.name = payload.c_string();

  // perf's own JVM agent leaves out code it has no pointer to, as OProfile's library does.
  const bool left_out = is_perf ? payload.at_end() : load.code_addr == 0;
  if (!left_out && load.code_size > payload.remaining()) {
    payload.fail(fmt::format("a load claims {} bytes of code, but only {} remain", load.code_size,
                             payload.remaining()));
  }
  load.code_file_offset = payload.file_offset();
  load.code = payload.bytes(left_out ? 0 : load.code_size);
  load.padding = static_cast<uint32_t>(payload.remaining());
  return load;
}

Move RecordReader::move(const Record& record) const {
  ByteReader payload = record.payload;
  Move move;
  move.pid = payload.u32();
  move.tid = payload.u32();
  move.vma = payload.u64();
  move.old_code_addr = payload.u64();
  move.new_code_addr = payload.u64();
  move.code_size = payload.u64();
  move.code_index = payload.u64();
  check_range(record.payload, move.new_code_addr, move.code_size);
  return move;
}

uint64_t RecordReader::unloaded_vma(const Record& record) const {
  return ByteReader(record.payload).u64();
}

UnwindingInfo RecordReader::unwinding_info(const Record& record) const {
  ByteReader payload = record.payload;
  const uint64_t unwinding_size = payload.u64();
  const uint64_t eh_frame_hdr_size = payload.u64();
  UnwindingInfo info;
  info.mapped_size = payload.u64();
  if (eh_frame_hdr_size > unwinding_size) {
    record.payload.fail(fmt::format("an unwinding table of {} bytes claims a header of {}",
                                    unwinding_size, eh_frame_hdr_size));
  }
  info.eh_frame = payload.bytes(unwinding_size - eh_frame_hdr_size);
  info.eh_frame_hdr = payload.bytes(eh_frame_hdr_size);
  return info;
}

DebugInfo RecordReader::debug_info(const Record& record, std::vector<LineEntry>* entries) const {
  ByteReader payload = record.payload;
  const bool is_perf = header_.format == Format::kPerf;
  const bool short_addresses = has_32_bit_addresses(header_);
  DebugInfo info;
  info.code_addr = payload.u64();
  info.entry_count = is_perf ? payload.u64() : payload.u32();
  if (!is_perf) payload.skip(sizeof(oprofile::DebugInfo::padding));

  constexpr size_t kSmallestEntry = 2 * sizeof(uint32_t) + 1;
  const size_t count = payload.checked_count(info.entry_count, kSmallestEntry, "line entries");
  if (entries != nullptr) entries->reserve(entries->size() + count);
  LineEntry previous;
  LineEntry entry;
  for (size_t i = 0; i < count; ++i) {
    previous = entry;
    entry.addr = short_addresses ? payload.u32() : payload.u64();
    entry.line = payload.u32();
    if (is_perf) entry.column = payload.u32();
    const std::string_view file = payload.c_string();
    if (is_perf && file == perf::kSameFileName) {
      info.abbreviates_files = true;
    } else {
      entry.file = file;
    }
    if (entry.addr < info.highest_addr) info.sorted = false;
    info.lowest_addr = std::min(info.lowest_addr, entry.addr);
    info.highest_addr = std::max(info.highest_addr, entry.addr);
    if (entries != nullptr) entries->push_back(entry);
  }
  info.closed = is_perf && count > 1 && entry.line == previous.line &&
                entry.column == previous.column && entry.file == previous.file;
  info.trailer = payload;
  return info;
}

}  // namespace jitagent::jitdump
