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
                  const Origin& origin, uint64_t code_index, Unit& unit) {
  const uint64_t size = function.code_size;
  bool complete = true;
  put_debug_info(out, origin.timestamp, function.vma, lines.rows(), [&] {
    complete = extension_blocks::put_function_trailer(out, function, origin.reported_at);
  });
  if (function.unwind != nullptr) put_unwinding_info(out, origin.timestamp, *function.unwind);

  const std::string_view name(function.name, strlen(function.name) + 1);
  out.put(CodeLoad{prefix(kCodeLoad, sizeof(CodeLoad) + name.size() + size, origin.timestamp),
                   origin.pid, origin.tid, function.vma, function.vma, size, code_index});
  out.put_bytes(name);
  const size_t head_size = out.size();
  if (const op_unwind_table* table = function.unwind; table != nullptr && table->shadow_vma != 0) {
    put_move(out, origin, table->shadow_vma, table->shadow_vma,
             table_offset(size) + table->data_size, code_index);
  }
  if (out.failed()) return false;
  unit = {{out.begin(), head_size},
          function.code,
          size,
          0,
          {out.begin() + head_size, out.size() - head_size}};
  return complete;
}

void put_move(ByteBuffer& out, const Origin& origin, uint64_t old_vma, uint64_t new_vma,
              uint64_t code_size, uint64_t code_index) {
  out.put(CodeMove{prefix(kCodeMove, sizeof(CodeMove), origin.timestamp), origin.pid, origin.tid,
                   new_vma, old_vma, new_vma, code_size, code_index});
}

void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma, uint64_t code_index) {
  put_debug_info(out, timestamp, vma, {},
                 [&] { extension_blocks::put_trailer(out, wire::extension::kUnload, code_index); });
}

void put_loss(ByteBuffer& out, uint64_t timestamp, int error) {
  put_debug_info(out, timestamp, 0, {},
                 [&] { extension_blocks::put_trailer(out, wire::extension::kLoss, error); });
}

void put_close(ByteBuffer& out, uint64_t timestamp) {
  out.put(prefix(kCodeClose, sizeof(RecordPrefix), timestamp));
}

bool parse_unit(std::string_view bytes, ParsedUnit& unit) {
  const char* start = bytes.data();
  unit = {};
  unit.trailer = take_record(bytes, kDebugInfo, sizeof(DebugInfo));
  if (!unit.trailer.empty()) {
    const uint64_t entry_count = read_unaligned<DebugInfo>(start).nr_entry;
    unit.trailer.remove_prefix(sizeof(DebugInfo));
    unit.entries = unit.trailer;
    for (uint64_t i = 0; i < entry_count; ++i) {
      const size_t size = entry_size(unit.trailer);
      if (size == 0) return false;
      unit.trailer.remove_prefix(size);
    }
    unit.entries.remove_suffix(unit.trailer.size());
  }
  unit.rest = bytes;
  take_record(bytes, kUnwindingInfo, sizeof(UnwindingInfo));
  unit.load_offset = bytes.data() - start;
  if (take_record(bytes, kCodeLoad, sizeof(CodeLoad)).empty()) return false;
  if (const std::string_view move = take_record(bytes, kCodeMove, sizeof(CodeMove));
      !move.empty()) {
    unit.shadow_offset = move.data() - start;
  }
  unit.timestamp = read_unaligned<RecordPrefix>(start).timestamp;
  return bytes.empty();
}

void add_lines_of(const ParsedUnit& unit, uint64_t vma, LineTable& lines) {
  for (std::string_view entries = unit.entries; !entries.empty();) {
    const auto entry = read_unaligned<DebugEntry>(entries.data());
    const char* file = entries.data() + sizeof(DebugEntry);
    entries.remove_prefix(entry_size(entries));
    lines.add(entry.addr - vma, entry.lineno, entries.empty() ? nullptr : file);
  }
}

void put_new_lines(ByteBuffer& out, const ParsedUnit& unit, uint64_t vma, const LineTable& lines) {
  put_debug_info(out, unit.timestamp, vma, lines.rows(), [&] { out.put_bytes(unit.trailer); });
}

void reassign(ByteBuffer& bytes, const ParsedUnit& unit, const Origin& origin, uint64_t vma) {
  const size_t rest_offset = bytes.size() - unit.rest.size();
  for (const size_t record : {size_t{0}, rest_offset, unit.load_offset}) {
    bytes.patch(record + offsetof(RecordPrefix, timestamp), origin.timestamp);
  }
  const auto load = read_unaligned<CodeLoad>(bytes.begin() + unit.load_offset);
  bytes.patch(unit.load_offset, CodeLoad{load.prefix, origin.pid, origin.tid, vma, vma,
                                         load.code_size, load.code_index});
  if (unit.shadow_offset != 0) {
    auto shadow = read_unaligned<CodeMove>(bytes.begin() + unit.shadow_offset);
    shadow.prefix.timestamp = origin.timestamp;
    shadow.pid = origin.pid;
    shadow.tid = origin.tid;
    bytes.patch(unit.shadow_offset, shadow);
  }
  if (rest_offset != 0) bytes.patch(offsetof(DebugInfo, code_addr), vma);
  for (std::string_view entries = unit.entries; !entries.empty();) {
    const uint64_t address = read_unaligned<DebugEntry>(entries.data()).addr;
    bytes.patch(entries.data() - bytes.begin(), address - load.vma + vma);
    entries.remove_prefix(entry_size(entries));
  }
}

void put_retired_head(ByteBuffer& out, uint64_t timestamp, uint32_t total_size) {
  out.put(DebugInfo{prefix(kDebugInfo, total_size, timestamp), 0, 0});
  // Where a trailer's magic would be.
  out.put_zeros(kRetiredHeadSize - sizeof(DebugInfo));
}

}  // namespace jitagent::opagent::perf_records
