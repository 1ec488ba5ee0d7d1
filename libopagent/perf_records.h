// Encodes perf's records. A body of code is written as one batch:
//   [UnwindingInfo CodeLoad]  [DebugInfo] [UnwindingInfo] CodeLoad
//    its table's shadow        the body itself
#pragma once

#include <optional>

#include "libopagent/dump_file.h"
#include "libopagent/line_table.h"
#include "libopagent/wire/extension.h"

namespace jitagent::opagent::perf_records {

// Who writes a record, and when it takes effect.
struct Origin {
  uint64_t timestamp;
  uint32_t pid;
  uint32_t tid;
  uint64_t reported_at = 0;  // only when the timestamp is backdated
};

void put_header(ByteBuffer& out, const Origin& origin, bool cpu_counter);

// Puts the body without its code, and sets `batch` to all of it. False when out of memory.
bool put_function(ByteBuffer& out, const op_function& function, const LineTable& lines,
                  const Origin& origin, uint64_t code_index, bool for_perf, Batch& batch);

// `moved_to` is the code_index under which the code goes on at another address, if it does.
void put_unload(ByteBuffer& out, uint64_t timestamp, uint64_t vma, uint64_t code_index,
                std::optional<uint64_t> moved_to);
void put_loss(ByteBuffer& out, uint64_t timestamp, int error);
void put_close(ByteBuffer& out, uint64_t timestamp);
// A record that holds one extension block, up to where the block's payload starts.
void put_block_head(ByteBuffer& out, uint64_t timestamp, wire::extension::Tag tag,
                    size_t payload_size);

// A body that was read back from the dump.
struct ParsedBody {
  uint64_t timestamp;
  uint64_t vma;
  std::string_view shadow;  // both its records; empty: none
  std::string_view entries;
  std::string_view trailer;
  std::string_view unwinding_info;
  std::string_view load;
};

// False when the bytes are not a body, because something else has changed the file.
bool parse_body(std::string_view bytes, ParsedBody& body);
void add_lines_of(const ParsedBody& body, LineTable& lines);
void put_with_lines(ByteBuffer& out, const ParsedBody& body, const LineTable& lines);
// Puts the body for another process, time or address. A shadow holds for its first address alone.
void put_copy(ByteBuffer& out, const ParsedBody& body, const Origin& origin, uint64_t vma,
              uint64_t code_index);

// A record of `total_size` bytes that all readers skip. Only its first kRetiredHeadSize bytes are
// put: written over a body's start, they turn all its records into that one.
inline constexpr size_t kRetiredHeadSize = 40;
void put_retired_head(ByteBuffer& out, uint64_t timestamp, uint32_t total_size);

}  // namespace jitagent::opagent::perf_records
