// What happened while a program was sampled, whichever source tells of it.
// Views into a record live only while it is being visited.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "tools/base/byte_reader.h"
#include "tools/events/unit.h"

namespace jitagent::events {

enum class CpuMode : uint8_t { kUnknown, kKernel, kUser, kHypervisor, kGuestKernel, kGuestUser };

// 64-bit numbers in the recording's byte order.
class PackedNumbers {
 public:
  PackedNumbers() = default;
  PackedNumbers(Bytes bytes, bool swapped) : bytes_(bytes), swapped_(swapped) {}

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

// The user-mode registers that come with a stack copy.
struct UserRegisters {
  enum Abi : uint8_t { kNone, k32Bit, k64Bit };

  // `number` is the architecture's in asm/perf_regs.h.
  std::optional<uint64_t> get(unsigned number) const {
    if (number >= 64 || (mask >> number & 1) == 0) return std::nullopt;
    return values[std::popcount(mask & ((uint64_t{1} << number) - 1))];
  }

  Abi abi = kNone;
  uint64_t mask = 0;
  PackedNumbers values;  // one for each bit of the mask
};

// Beside the kernel's samples of running threads, a wall-clock recording has this event's.
inline constexpr std::string_view kWaitingEventName = "waiting-time";
// The address of such a sample if its thread was ready to run, which leaves its stack unknown.
inline constexpr uint64_t kWaitingForCpu = uint64_t{1} << 63;

struct Sample {
  uint32_t event = 0;  // index into Description::events
  CpuMode mode = CpuMode::kUnknown;
  ThreadState state = ThreadState::kRunning;
  bool repeats_previous = false;  // it differs from the sample before only in its time
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time_ns = 0;
  uint64_t ip = 0;
  uint64_t period = 0;
  PackedNumbers callchain;  // as the kernel writes it; call_chain.h reads it
  UserRegisters user_registers;
  Bytes user_stack;              // the valid part of the copy, from the stack pointer up
  uint64_t user_stack_room = 0;  // how much was asked for
};

// Records that a source makes up for what existed before it started have the time 0.
struct Mapping {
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

// The kernel keeps this many bytes of a thread's name.
inline constexpr size_t kCommLength = 15;

// A thread gets a name.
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

}  // namespace jitagent::events
