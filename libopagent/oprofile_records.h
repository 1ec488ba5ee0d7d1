// Encodes OProfile's records. A body of code is CodeLoad DebugInfo*.
#pragma once

#include "libopagent/dump_file.h"
#include "libopagent/line_table.h"

namespace jitagent::opagent::oprofile_records {

void put_header(ByteBuffer& out, uint64_t timestamp);

// Puts the body but for its code, and sets `batch` to all of it.
void put_function(ByteBuffer& out, const op_function& function, const LineTable& lines,
                  uint64_t timestamp, Batch& batch);

// Puts nothing for an empty table.
void put_lines(ByteBuffer& out, uint64_t timestamp, uint64_t code_pointer, uint64_t vma,
               const LineTable& lines);
void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma);
void put_close(ByteBuffer& out, uint64_t timestamp);

// Makes a body that was read back from the dump describe the same code at another address and
// time. False when the bytes are not a body, because something else has changed the file.
bool relocate(ByteBuffer& body, uint64_t timestamp, uint64_t vma);

}  // namespace jitagent::opagent::oprofile_records
