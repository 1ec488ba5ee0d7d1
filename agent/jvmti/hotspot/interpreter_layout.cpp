#include "agent/jvmti/hotspot/interpreter_layout.h"

#include <algorithm>
#include <vector>

#include "agent/jvmti/hotspot/vm_memory.h"

namespace jitagent::jvmti::hotspot {
namespace {

constexpr size_t kMostCodelets = 2048;

// The tables lack this size up to the first updates of JDK 25.
constexpr uint32_t kEarlyContinuationEntrySize = 64;

// The tables give neither slots nor registers. They are those of HotSpot's frame_x86.hpp and
// frame_aarch64.hpp; JDK 9 put the class's mirror between the two slots.
std::optional<op_interpreter> frame_layout([[maybe_unused]] int jdk_version) {
#if defined(__x86_64__) && defined(__LP64__)
  constexpr uint32_t kRbx = 3;
  constexpr uint32_t kR13 = 13;
  return op_interpreter{
      sizeof(op_interpreter), -24, jdk_version < 9 ? -56 : -64, kRbx, kR13, 0, 0, nullptr, 0};
#elif defined(__aarch64__)
  constexpr uint32_t kX12 = 12;
  constexpr uint32_t kX22 = 22;
  return op_interpreter{
      sizeof(op_interpreter), -24, jdk_version < 9 ? -56 : -72, kX12, kX22, 0, 0, nullptr, 0};
#else
  return std::nullopt;
#endif
}

// 0 for a part that runs bytecodes.
uint32_t role_of(std::string_view description) {
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return description.find(word) != description.npos; });
  };
  if (description.starts_with("method entry")) {
    // The others are intrinsics such as Math.sin, and the entry that throws for an abstract method.
    const bool builds_frame =
        mentions({"= zerolocals", "= native", "= empty", "= accessor", "= getter", "= setter"});
    return builds_frame ? OP_INTERPRETER_METHOD_ENTRY : OP_INTERPRETER_FRAMELESS;
  }
  if (mentions({"signature handler", "result handlers", "error exits"})) {
    return OP_INTERPRETER_FRAMELESS;
  }
  const bool resumes = mentions({"return entry", "earlyret entry", "deoptimization entry",
                                 "exception handling", "cont resume"});
  return resumes ? OP_INTERPRETER_RETURN_ENTRY : 0;
}

// The interpreter is a queue of codelets, each a header with a description, and then its code.
// Empty unless the whole queue makes sense.
std::vector<op_interpreter_range> read_parts(const CodeletFields& fields) {
  VmMemory memory;
  const uintptr_t queue = memory.read<uintptr_t>(fields.queue_address).value_or(0);
  const auto buffer = memory.read<uintptr_t>(queue + fields.queue_buffer);
  const auto begin = memory.read<uint32_t>(queue + fields.queue_begin);
  const auto end = memory.read<uint32_t>(queue + fields.queue_end);
  if (!buffer || !begin || !end) return {};

  std::vector<op_interpreter_range> ranges;
  uint32_t offset = *begin;
  for (size_t i = 0; i < kMostCodelets && offset < *end; ++i) {
    const uintptr_t codelet = *buffer + offset;
    const uint32_t size = memory.read<uint32_t>(codelet + fields.size).value_or(0);
    const auto description = memory.read<uintptr_t>(codelet + fields.description);
    if (size == 0 || size > *end - offset || !description) return {};
    if (const uint32_t role = role_of(memory.read_name(*description))) {
      ranges.push_back({codelet, size, role});
    }
    offset += size;
  }
  const auto has = [&](uint32_t role) {
    return std::ranges::find(ranges, role, &op_interpreter_range::role) != ranges.end();
  };
  if (offset != *end || !has(OP_INTERPRETER_METHOD_ENTRY) || !has(OP_INTERPRETER_RETURN_ENTRY)) {
    return {};
  }
  return ranges;
}

}  // namespace

// "Cont thaw return barrier" up to JDK 24, then "cont_returnBarrier". A twin handles exceptions.
bool is_return_barrier(std::string_view stub_name) {
  return stub_name == "Cont thaw return barrier" ||
         (stub_name.find("cont_returnBarrier") != stub_name.npos &&
          stub_name.find("Exc") == stub_name.npos);
}

bool describe_interpreter(const VmStructs& structs, int jdk_version, uintptr_t return_barrier,
                          agent::Recorder& recorder) {
  std::optional<op_interpreter> interpreter = frame_layout(jdk_version);
  if (!interpreter || !structs.codelets) return false;
  const std::vector<op_interpreter_range> ranges = read_parts(*structs.codelets);
  if (ranges.empty()) return false;
  interpreter->ranges = ranges.data();
  interpreter->range_count = ranges.size();
  if (return_barrier != 0 && (structs.continuation_entry_size || jdk_version <= 25)) {
    constexpr uint32_t kStackAlignment = 16;
    const uint32_t size = structs.continuation_entry_size.value_or(kEarlyContinuationEntrySize);
    interpreter->return_barrier = return_barrier;
    interpreter->continuation_entry_size =
        uint64_t{size + kStackAlignment - 1} / kStackAlignment * kStackAlignment;
  }
  recorder.describe_interpreter(*interpreter);
  return true;
}

}  // namespace jitagent::jvmti::hotspot
