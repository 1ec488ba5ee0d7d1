#include "libopagent/oprofile_records.h"

#include "libopagent/wire/oprofile_jitdump.h"

namespace jitagent::opagent::oprofile_records {
namespace {

using namespace wire::oprofile;
static_assert(kAlignment == 8);

// opjitconv hands these to libbfd, which refuses a wrong or unknown architecture. Its numbers are
// an enum that shifts when binutils drops an architecture; these are those of binutils 2.40.
struct BfdMachine {
  uint32_t architecture;
  uint32_t machine;
  const char* target;
};
#if defined(__x86_64__)
constexpr BfdMachine kBfd{8, 8, "elf64-x86-64"};
#elif defined(__i386__)
constexpr BfdMachine kBfd{8, 4, "elf32-i386"};
#elif defined(__aarch64__)
constexpr BfdMachine kBfd{78, 0, "elf64-littleaarch64"};
#else
constexpr BfdMachine kBfd{0, 0, "default"};
#endif

constexpr size_t kEntryFields = sizeof(unsigned long) + sizeof(uint32_t);

RecordPrefix prefix(RecordId id, uint64_t total_size, uint64_t timestamp) {
  return {id, static_cast<uint32_t>(total_size), timestamp};
}

// Adds `distance` to the address of each line in the DebugInfo record between these offsets.
bool shift_lines(ByteBuffer& body, size_t offset, size_t end, uint64_t distance) {
  const uint32_t entry_count = read_unaligned<DebugInfo>(body.begin() + offset).nr_entry;
  offset += sizeof(DebugInfo);
  for (uint32_t i = 0; i < entry_count; ++i) {
    const size_t name_end = body.view().find('\0', offset + kEntryFields);
    if (name_end >= end) return false;
    const auto address = read_unaligned<unsigned long>(body.begin() + offset);
    body.patch(offset, static_cast<unsigned long>(address + distance));
    offset = name_end + 1;
  }
  return true;
}

}  // namespace

void put_header(ByteBuffer& out, uint64_t timestamp) {
  const size_t size = sizeof(FileHeader) + strlen(kBfd.target) + 1;
  out.put(FileHeader{kMagic, kVersion, static_cast<uint32_t>(size + padding_to_8(size)),
                     kBfd.architecture, kBfd.machine, 0, timestamp});
  out.put_c_string(kBfd.target);
  out.put_zeros(padding_to_8(size));
}

void put_function(ByteBuffer& out, const op_function& function, const LineTable& lines,
                  uint64_t timestamp, Batch& batch) {
  const auto code_pointer = reinterpret_cast<uintptr_t>(function.code);
  const uint64_t code_bytes = function.code != nullptr ? function.code_size : 0;
  const uint64_t size = sizeof(CodeLoad) + strlen(function.name) + 1 + code_bytes;
  out.put(CodeLoad{prefix(kCodeLoad, size + padding_to_8(size), timestamp), function.vma,
                   code_pointer, static_cast<uint32_t>(function.code_size), 0});
  out.put_c_string(function.name);
  const size_t head_size = out.size();
  put_lines(out, timestamp, code_pointer, function.vma, lines);
  batch = {{out.begin(), head_size},
           function.code,
           code_bytes,
           padding_to_8(size),
           {out.begin() + head_size, out.size() - head_size}};
}

void put_lines(ByteBuffer& out, uint64_t timestamp, uint64_t code_pointer, uint64_t vma,
               const LineTable& lines) {
  if (lines.rows().empty()) return;
  const size_t start = out.size();
  out.put(DebugInfo{});
  // In this format the last entry reaches to the code's end, so only an earlier hole is written.
  auto rows = lines.rows();
  if (rows.back().offset == lines.code_size()) rows = rows.first(rows.size() - 1);
  for (const LineTable::Row& row : rows) {
    out.put(static_cast<unsigned long>(vma + row.offset));
    out.put(row.line);
    out.put_c_string(row.file != nullptr ? row.file : "??");
  }
  out.put_zeros(padding_to_8(out.size() - start));
  out.patch(start, DebugInfo{prefix(kDebugInfo, out.size() - start, timestamp), code_pointer,
                             static_cast<uint32_t>(rows.size()), 0});
}

void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma) {
  out.put(CodeUnload{prefix(kCodeUnload, sizeof(CodeUnload), timestamp), vma});
}

void put_close(ByteBuffer& out, uint64_t timestamp) {
  out.put(prefix(kCodeClose, sizeof(RecordPrefix), timestamp));
}

bool relocate(ByteBuffer& body, uint64_t timestamp, uint64_t vma) {
  const uint64_t distance = vma - read_unaligned<CodeLoad>(body.begin()).vma;
  body.patch(offsetof(CodeLoad, vma), vma);
  for (size_t offset = 0; offset != body.size();) {
    if (body.size() - offset < sizeof(DebugInfo)) return false;
    const size_t size = read_unaligned<RecordPrefix>(body.begin() + offset).total_size;
    if (size < sizeof(DebugInfo) || size > body.size() - offset) return false;
    if (offset != 0 && !shift_lines(body, offset, offset + size, distance)) return false;
    body.patch(offset + offsetof(RecordPrefix, timestamp), timestamp);
    offset += size;
  }
  return true;
}

}  // namespace jitagent::opagent::oprofile_records
