#include "libopagent/perf_records.h"

#include <elf.h>

#include "libopagent/cfi/placement.h"
#include "libopagent/extension_blocks.h"
#include "libopagent/wire/perf_jitdump.h"

namespace jitagent::opagent::perf_records {
namespace {

using namespace wire::perf;

#if defined(__x86_64__)
constexpr uint32_t kMachine = EM_X86_64;
#elif defined(__aarch64__)
constexpr uint32_t kMachine = EM_AARCH64;
#elif defined(__i386__)
constexpr uint32_t kMachine = EM_386;
#elif defined(__arm__)
constexpr uint32_t kMachine = EM_ARM;
#elif defined(__powerpc64__)
constexpr uint32_t kMachine = EM_PPC64;
#elif defined(__s390__)
constexpr uint32_t kMachine = EM_S390;
#elif defined(__riscv)
constexpr uint32_t kMachine = EM_RISCV;
#else
constexpr uint32_t kMachine = EM_NONE;
#endif

// With line 0 this is how addr2line says "no source", so perf takes it for that.
constexpr char kNoFile[] = "??";

RecordPrefix prefix(RecordId id, uint64_t total_size, uint64_t timestamp) {
  return {id, static_cast<uint32_t>(total_size), timestamp};
}

// Puts a DebugInfo record whose trailer comes from `put_trailer`; nothing if both are empty.
template <typename PutTrailer>
void put_debug_info(ByteBuffer& out, uint64_t timestamp, uint64_t vma,
                    std::span<const LineTable::Row> rows, PutTrailer put_trailer) {
  const size_t start = out.size();
  out.put(DebugInfo{});
  for (size_t i = 0; i < rows.size(); ++i) {
    // The last entry covers nothing. It repeats the line before, which costs perf no new file.
    const LineTable::Row& source = i + 1 < rows.size() ? rows[i] : rows[i - 1];
    out.put(DebugEntry{vma + rows[i].offset, source.line, 0});
    out.put_c_string(source.file != nullptr ? source.file : kNoFile);
  }
  put_trailer();
  if (out.size() == start + sizeof(DebugInfo)) return out.truncate(start);
  out.patch(start, DebugInfo{prefix(kDebugInfo, out.size() - start, timestamp), vma, rows.size()});
}

void put_unwinding_info(ByteBuffer& out, uint64_t timestamp, const op_unwind_table& table) {
  const uint64_t padding = padding_to_8(table.data_size);
  out.put(UnwindingInfo{
      prefix(kUnwindingInfo, sizeof(UnwindingInfo) + table.data_size + padding, timestamp),
      table.data_size, table.header_size, table.mapped_size});
  out.put_bytes({static_cast<const char*>(table.data), static_cast<size_t>(table.data_size)});
  out.put_zeros(padding);
}

// Only perf searches a table through its header. It needs some header, to know where a table ends.
op_unwind_table with_bare_header(op_unwind_table table) {
  const uint64_t dropped = table.header_size - std::min<uint64_t>(table.header_size, 4);
  table.data_size -= dropped;
  table.header_size -= dropped;
  table.mapped_size = 0;
  return table;
}

// The name is for readers that take the shadow for code. samply loses every name to an empty load.
constexpr char kShadowNameAndCode[] = "[unwinding table]\0";
constexpr size_t kShadowTableRecordSize = sizeof(UnwindingInfo) + kShadowTable.size();
constexpr size_t kShadowLoadSize = sizeof(CodeLoad) + sizeof kShadowNameAndCode;

void put_shadow(ByteBuffer& out, const op_function& function, const Origin& origin,
                uint64_t code_index) {
  const op_unwind_table& table = *function.unwind;
  const uint64_t length =
      std::max(table_offset(function.code_size), table_offset(1)) + table.data_size;
  out.put(UnwindingInfo{prefix(kUnwindingInfo, kShadowTableRecordSize, origin.timestamp),
                        kShadowTable.size(), kShadowTable.size(), length - table_offset(1)});
  out.put_bytes(kShadowTable);
  out.put(CodeLoad{prefix(kCodeLoad, kShadowLoadSize, origin.timestamp), origin.pid, origin.tid,
                   table.shadow_vma, table.shadow_vma, 1, code_index});
  out.put_bytes({kShadowNameAndCode, sizeof kShadowNameAndCode});
}

void put_restamped(ByteBuffer& out, std::string_view record, uint64_t timestamp) {
  if (record.empty()) return;
  const size_t start = out.size();
  out.put_bytes(record);
  out.patch(start + offsetof(RecordPrefix, timestamp), timestamp);
}

void put_load_copy(ByteBuffer& out, std::string_view record, const Origin& origin,
                   uint64_t distance, uint64_t code_index) {
  const auto load = read_unaligned<CodeLoad>(record.data());
  out.put(CodeLoad{prefix(kCodeLoad, record.size(), origin.timestamp), origin.pid, origin.tid,
                   load.vma + distance, load.vma + distance, load.code_size, code_index});
  out.put_bytes({record.data() + sizeof load, record.size() - sizeof load});
}

// Removes the first record from `bytes` and returns it, if it is whole and of this kind.
std::string_view take_record(std::string_view& bytes, RecordId id, size_t smallest_size) {
  if (bytes.size() < smallest_size) return {};
  const auto first = read_unaligned<RecordPrefix>(bytes.data());
  if (first.id != id || first.total_size < smallest_size || first.total_size > bytes.size()) {
    return {};
  }
  const std::string_view record(bytes.data(), first.total_size);
  bytes.remove_prefix(record.size());
  return record;
}

// The size of the DebugEntry at the start of `bytes`, or 0 if it is cut short.
size_t entry_size(std::string_view bytes) {
  const size_t end = bytes.find('\0', sizeof(DebugEntry));
  return end == bytes.npos ? 0 : end + 1;
}

}  // namespace

void put_header(ByteBuffer& out, const Origin& origin, bool cpu_counter) {
  out.put(FileHeader{kMagic, kVersion, sizeof(FileHeader), kMachine, 0, origin.pid,
                     origin.timestamp, cpu_counter ? kFlagArchTimestamp : 0});
}

bool put_function(ByteBuffer& out, const op_function& function, const LineTable& lines,
                  const Origin& origin, uint64_t code_index, bool for_perf, Batch& batch) {
  if (for_perf && function.unwind != nullptr && function.unwind->shadow_vma != 0) {
    put_shadow(out, function, origin, code_index);
  }
  bool complete = true;
  put_debug_info(out, origin.timestamp, function.vma, lines.rows(), [&] {
    complete = extension_blocks::put_function_trailer(out, function, origin.reported_at);
  });
  if (function.unwind != nullptr) {
    put_unwinding_info(out, origin.timestamp,
                       for_perf ? *function.unwind : with_bare_header(*function.unwind));
  }

  const uint64_t size = function.code_size;
  const std::string_view name(function.name, strlen(function.name) + 1);
  out.put(CodeLoad{prefix(kCodeLoad, sizeof(CodeLoad) + name.size() + size, origin.timestamp),
                   origin.pid, origin.tid, function.vma, function.vma, size, code_index});
  out.put_bytes(name);
  batch = {out.view(), function.code, size};
  return complete && !out.failed();
}

void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma, uint64_t code_index,
                std::optional<uint64_t> moved_to) {
  put_debug_info(out, timestamp, vma, {}, [&] {
    extension_blocks::put_trailer(out, wire::extension::kUnload, code_index);
    if (moved_to) extension_blocks::put_number_block(out, wire::extension::kMovedTo, *moved_to);
  });
}

void put_loss(ByteBuffer& out, uint64_t timestamp, int error) {
  put_debug_info(out, timestamp, 0, {},
                 [&] { extension_blocks::put_trailer(out, wire::extension::kLoss, error); });
}

void put_close(ByteBuffer& out, uint64_t timestamp) {
  out.put(prefix(kCodeClose, sizeof(RecordPrefix), timestamp));
}

void put_block_head(ByteBuffer& out, uint64_t timestamp, wire::extension::Tag tag,
                    size_t payload_size) {
  const size_t start = out.size();
  out.put(DebugInfo{});
  extension_blocks::put_trailer_head(out, tag, payload_size);
  out.patch(start, prefix(kDebugInfo, out.size() - start + payload_size, timestamp));
}

bool parse_body(std::string_view bytes, ParsedBody& body) {
  body = {};
  if (std::string_view rest = bytes;
      take_record(rest, kUnwindingInfo, sizeof(UnwindingInfo)).size() == kShadowTableRecordSize &&
      take_record(rest, kCodeLoad, sizeof(CodeLoad)).size() == kShadowLoadSize && !rest.empty()) {
    body.shadow = {bytes.data(), rest.data()};
    bytes = rest;
  }
  body.trailer = take_record(bytes, kDebugInfo, sizeof(DebugInfo));
  if (!body.trailer.empty()) {
    const uint64_t entry_count = read_unaligned<DebugInfo>(body.trailer.data()).nr_entry;
    body.trailer.remove_prefix(sizeof(DebugInfo));
    body.entries = body.trailer;
    for (uint64_t i = 0; i < entry_count; ++i) {
      const size_t size = entry_size(body.trailer);
      if (size == 0) return false;
      body.trailer.remove_prefix(size);
    }
    body.entries.remove_suffix(body.trailer.size());
  }
  body.unwinding_info = take_record(bytes, kUnwindingInfo, sizeof(UnwindingInfo));
  body.load = take_record(bytes, kCodeLoad, sizeof(CodeLoad));
  if (body.load.empty()) return false;
  const auto load = read_unaligned<CodeLoad>(body.load.data());
  body.timestamp = load.prefix.timestamp;
  body.vma = load.vma;
  return bytes.empty();
}

void add_lines_of(const ParsedBody& body, LineTable& lines) {
  for (std::string_view entries = body.entries; !entries.empty();) {
    const auto entry = read_unaligned<DebugEntry>(entries.data());
    const char* file = entries.data() + sizeof(DebugEntry);
    entries.remove_prefix(entry_size(entries));
    lines.add(entry.addr - body.vma, entry.lineno, entries.empty() ? nullptr : file);
  }
}

void put_with_lines(ByteBuffer& out, const ParsedBody& body, const LineTable& lines) {
  out.put_bytes(body.shadow);
  put_debug_info(out, body.timestamp, body.vma, lines.rows(), [&] { out.put_bytes(body.trailer); });
  out.put_bytes(body.unwinding_info);
  out.put_bytes(body.load);
}

void put_copy(ByteBuffer& out, const ParsedBody& body, const Origin& origin, uint64_t vma,
              uint64_t code_index) {
  const uint64_t distance = vma - body.vma;
  if (!body.shadow.empty() && distance == 0) {
    put_restamped(out, {body.shadow.data(), kShadowTableRecordSize}, origin.timestamp);
    put_load_copy(out, {body.shadow.data() + kShadowTableRecordSize, kShadowLoadSize}, origin, 0,
                  code_index);
  }
  if (const size_t size = body.entries.size() + body.trailer.size(); size != 0) {
    const size_t start = out.size();
    DebugInfo info{prefix(kDebugInfo, sizeof info + size, origin.timestamp), vma, 0};
    out.put(info);
    for (std::string_view entries = body.entries; !entries.empty(); ++info.nr_entry) {
      const size_t entry_start = out.size();
      const std::string_view entry(entries.data(), entry_size(entries));
      out.put_bytes(entry);
      out.patch(entry_start, read_unaligned<DebugEntry>(entry.data()).addr + distance);
      entries.remove_prefix(entry.size());
    }
    out.put_bytes(body.trailer);
    out.patch(start, info);
  }
  put_restamped(out, body.unwinding_info, origin.timestamp);
  put_load_copy(out, body.load, origin, distance, code_index);
}

void put_retired_head(ByteBuffer& out, uint64_t timestamp, uint32_t total_size) {
  out.put(DebugInfo{prefix(kDebugInfo, total_size, timestamp), 0, 0});
  // Where a trailer's magic would be.
  out.put_zeros(kRetiredHeadSize - sizeof(DebugInfo));
}

}  // namespace jitagent::opagent::perf_records
