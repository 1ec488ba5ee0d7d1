// Encodes OProfile's records. A function is one unit: CodeLoad DebugInfo*.
#pragma once

#include "libopagent/dump_file.h"
#include "libopagent/line_table.h"

namespace jitagent::opagent::oprofile_records {

void put_header(ByteBuffer& out, uint64_t timestamp);

// Puts the unit but for its code, and sets `unit` to all of it.
void put_function(ByteBuffer& out, const op_function& function, const LineTable& lines,
                  uint64_t timestamp, Unit& unit);

// Puts nothing for an empty table.
void put_lines(ByteBuffer& out, uint64_t timestamp, uint64_t code_pointer, uint64_t vma,
               const LineTable& lines);
void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma);
void put_close(ByteBuffer& out, uint64_t timestamp);

// Makes a unit that was read back from the dump describe the same code at another address and
// time. False when the bytes are not a unit, because something else has changed the file.
bool relocate(ByteBuffer& unit, uint64_t timestamp, uint64_t vma);

}  // namespace jitagent::opagent::oprofile_records
