// Encodes perf's records. A function is one unit: [DebugInfo] [UnwindingInfo] CodeLoad, and
// then a CodeMove if its table has a shadow.
#pragma once

#include "libopagent/dump_file.h"
#include "libopagent/line_table.h"

namespace jitagent::opagent::perf_records {

// Who writes a record, and when it takes effect.
struct Origin {
  uint64_t timestamp;
  uint32_t pid;
  uint32_t tid;
  uint64_t reported_at = 0;  // only when the timestamp is backdated
};

void put_header(ByteBuffer& out, const Origin& origin, bool cpu_counter);

// Puts the unit without its code, and sets `unit` to all of it. False when out of memory.
bool put_function(ByteBuffer& out, const op_function& function, const LineTable& lines,
                  const Origin& origin, uint64_t code_index, Unit& unit);

void put_move(ByteBuffer& out, const Origin& origin, uint64_t old_vma, uint64_t new_vma,
              uint64_t code_size, uint64_t code_index);
void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma, uint64_t code_index);
void put_loss(ByteBuffer& out, uint64_t timestamp, int error);
void put_close(ByteBuffer& out, uint64_t timestamp);

// A unit that was read back from the dump.
struct ParsedUnit {
  uint64_t timestamp;
  std::string_view entries;
  std::string_view trailer;
  std::string_view rest;  // from the record after DebugInfo on
  size_t load_offset;     // of CodeLoad, from the unit's start
  size_t shadow_offset;   // likewise of CodeMove; 0: none
};

// False when the bytes are not a unit, because something else has changed the file.
bool parse_unit(std::string_view bytes, ParsedUnit& unit);
void add_lines_of(const ParsedUnit& unit, uint64_t vma, LineTable& lines);
// The DebugInfo record that, followed by unit.rest, is the unit with other lines.
void put_new_lines(ByteBuffer& out, const ParsedUnit& unit, uint64_t vma, const LineTable& lines);
// Gives every record of the unit to another process, time and address.
void reassign(ByteBuffer& bytes, const ParsedUnit& unit, const Origin& origin, uint64_t vma);

// A record of `total_size` bytes that all readers skip. Only its first kRetiredHeadSize bytes are
// put: written over a unit's start, they retire the unit.
inline constexpr size_t kRetiredHeadSize = 40;
void put_retired_head(ByteBuffer& out, uint64_t timestamp, uint32_t total_size);

}  // namespace jitagent::opagent::perf_records
