// The records that matter to a profile. Views into a record live only while it is being visited.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/base/byte_reader.h"
#include "tools/perf_data/metadata.h"

namespace jitagent::perf_data {

// Framed, but not yet decoded.
struct RawRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  ByteReader body;
};

// 64-bit numbers in the recording's byte order.
class Words {
 public:
  Words() = default;
  Words(Bytes bytes, bool swapped) : bytes_(bytes), swapped_(swapped) {}

  size_t size() const { return bytes_.size() / sizeof(uint64_t); }
  bool empty() const { return bytes_.empty(); }
  bool swapped() const { return swapped_; }
  uint64_t operator[](size_t index) const {
    uint64_t word;
    std::memcpy(&word, &bytes_[index * sizeof word], sizeof word);
    return swapped_ ? byte_swap(word) : word;
  }

 private:
  Bytes bytes_;
  bool swapped_ = false;
};

// The user-mode registers, as `--call-graph dwarf` records them.
struct UserRegisters {
  enum Abi : uint8_t { kNone, k32Bit, k64Bit };

  // `number` is the architecture's in asm/perf_regs.h.
  std::optional<uint64_t> get(unsigned number) const;

  Abi abi = kNone;
  uint64_t mask = 0;
  Words values;  // one for each bit of the mask
};

// The running totals that come with a sample of `{a,b}:S`.
struct CounterValues {
  size_t size() const { return words.size() / stride; }
  uint64_t value(size_t index) const { return words[index * stride]; }
  uint64_t id(size_t index) const { return words[index * stride + id_position]; }

  Words words;
  size_t stride = 1;
  size_t id_position = 0;
};

struct Sample {
  uint32_t event = 0;  // index into Metadata::events
  CpuMode mode = CpuMode::kUnknown;
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time_ns = 0;
  uint64_t ip = 0;
  uint64_t period = 0;
  Words callchain;  // innermost first, with kContext markers; starts with the ip again
  CounterValues counters;
  UserRegisters user_registers;
  Bytes user_stack;              // the valid part of the copy, from the stack pointer up
  uint64_t user_stack_room = 0;  // how much perf asked for
};

// Records that perf makes up for what existed before it started have the time 0.
struct Mmap {
  int32_t pid = 0;
  uint64_t time_ns = 0;
  CpuMode mode = CpuMode::kUnknown;
  bool executable = true;
  uint64_t runtime_addr = 0;
  uint64_t size = 0;
  uint64_t file_offset = 0;
  uint64_t inode = 0;    // 0: unknown
  std::string build_id;  // may be empty
  std::string path;
};

struct Comm {
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time_ns = 0;
  bool exec = false;
  std::string name;
};

// A thread or a process begins or ends.
struct Task {
  int32_t pid = 0;
  int32_t tid = 0;
  int32_t parent_pid = 0;
  int32_t parent_tid = 0;
  uint64_t time_ns = 0;
  bool exit = false;
  bool synthesized = false;  // it was running already
};

// All throw an Error for a record that does not fit its layout, or that belongs to no event.
Sample decode_sample(const RawRecord& record, const Metadata& metadata);
Mmap decode_mmap(const RawRecord& record, const Metadata& metadata);
Comm decode_comm(const RawRecord& record, const Metadata& metadata);
Task decode_task(const RawRecord& record, const Metadata& metadata);

}  // namespace jitagent::perf_data
