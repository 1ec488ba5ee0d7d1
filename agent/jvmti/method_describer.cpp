#include "agent/jvmti/method_describer.h"

#include <algorithm>

namespace jitagent::jvmti {
namespace {

constexpr uint32_t kEmptySlot = UINT32_MAX;
constexpr size_t kFirstSlotCount = 64;

std::span<const PCStackInfo> inline_stacks(const void* compile_info) {
  const auto* record = static_cast<const jvmtiCompiledMethodLoadRecordHeader*>(compile_info);
  while (record != nullptr && record->kind != JVMTI_CMLR_INLINE_INFO) record = record->next;
  if (record == nullptr) return {};
  const auto* info = reinterpret_cast<const jvmtiCompiledMethodLoadInlineRecord*>(record);
  if (info->pcinfo == nullptr || info->numpcs <= 0) return {};
  return {info->pcinfo, static_cast<size_t>(info->numpcs)};
}

}  // namespace

std::optional<op_function> MethodDescriber::describe(jvmtiEnv* jvmti, const MethodLoad& load,
                                                     bool with_lines, uint64_t unload_count) {
  cache_.begin_event(jvmti, with_lines, unload_count);
  for (const PCStackInfo& stack :
       with_lines ? inline_stacks(load.compile_info) : std::span<const PCStackInfo>()) {
    if (stack.numstackframes > 0) cache_.prefetch_slot(stack.methods[0]);
  }
  Method* compiled = cache_.find(load.method);
  if (compiled == nullptr) return std::nullopt;

  op_function function{};
  function.size = sizeof function;
  function.name = compiled->name;
  function.vma = reinterpret_cast<uintptr_t>(load.code);
  function.code = load.code;
  function.code_size = load.code_size;
  if (!with_lines) return function;

  methods_.clear();
  frames_.clear();
  ranges_.clear();
  previous_stack_.clear();
  frame_slots_.assign(kFirstSlotCount, kEmptySlot);
  unknown_.index = Method::kNoIndex;
  add_ranges(load, *compiled);
  function.methods = methods_.data();
  function.method_count = methods_.size();
  function.frames = frames_.data();
  function.frame_count = frames_.size();
  function.ranges = ranges_.data();
  function.range_count = ranges_.size();
  return function;
}

// The specification says that a pc starts its range, but HotSpot's pcs end theirs:
//   code start ..entry 0.. pc 0 ..entry 1.. pc 1 ..no entry.. code end
void MethodDescriber::add_ranges(const MethodLoad& load, Method& compiled) {
  const auto offset_of = [&](const void* pc) {
    const auto start = reinterpret_cast<uintptr_t>(load.code);
    const auto address = reinterpret_cast<uintptr_t>(pc);
    return address < start ? 0 : std::min<uint64_t>(address - start, load.code_size);
  };
  const std::span<const PCStackInfo> stacks = inline_stacks(load.compile_info);
  jmethodID previous = nullptr;
  for (const PCStackInfo& stack : stacks) {
    if (stack.numstackframes > 0 && stack.methods[0] != previous) {
      cache_.prefetch_method(previous = stack.methods[0]);
    }
  }
  for (const PCStackInfo& stack : stacks) {
    if (stack.numstackframes > 0) extend_to(offset_of(stack.pc), frame_of_stack(stack));
  }
  if (stacks.empty()) {
    for (const jvmtiAddrLocationMap& entry : load.map) {
      extend_to(offset_of(entry.start_address), frame_for(&compiled, entry.location, OP_NO_CALLER));
    }
  }

  // What follows the last pc is the compiled method's own: its epilogue and its exits to the VM.
  uint32_t own = ranges_.empty() ? frame_for(&compiled, -1, OP_NO_CALLER) : ranges_.back().frame;
  while (frames_[own].caller != OP_NO_CALLER) own = frames_[own].caller;
  extend_to(load.code_size, own);
}

uint32_t MethodDescriber::frame_of_stack(const PCStackInfo& stack) {
  const auto count = static_cast<size_t>(stack.numstackframes);
  const size_t depth = std::min<size_t>(count, OP_MAX_INLINE_DEPTH);
  uint32_t frame = OP_NO_CALLER;
  for (size_t level = 0; level < depth; ++level) {
    jmethodID method = stack.methods[count - 1 - level];
    const jint bytecode_index = stack.bcis[count - 1 - level];
    // Neighbouring pcs mostly share their outer frames.
    if (level >= previous_stack_.size() || previous_stack_[level].method != method ||
        previous_stack_[level].bytecode_index != bytecode_index) {
      previous_stack_.resize(level);
      previous_stack_.push_back(
          {method, bytecode_index, frame_for(cache_.find(method), bytecode_index, frame)});
    }
    frame = previous_stack_[level].frame;
  }
  return frame;
}

uint32_t MethodDescriber::frame_for(Method* method, jlocation bytecode_index, uint32_t caller) {
  if (method == nullptr) method = &unknown_;
  if (method->index == Method::kNoIndex) {
    methods_.push_back({method->name, method->file});
    method->index = static_cast<uint32_t>(methods_.size() - 1);
  }
  return intern({method->index, method->line_at(bytecode_index), caller});
}

uint32_t MethodDescriber::intern(const op_inline_frame& frame) {
  if (2 * frames_.size() >= frame_slots_.size()) {
    frame_slots_.assign(4 * frame_slots_.size(), kEmptySlot);
    for (uint32_t i = 0; i < frames_.size(); ++i) slot_for(frames_[i]) = i;
  }
  uint32_t& slot = slot_for(frame);
  if (slot == kEmptySlot) {
    frames_.push_back(frame);
    slot = static_cast<uint32_t>(frames_.size() - 1);
  }
  return slot;
}

uint32_t& MethodDescriber::slot_for(const op_inline_frame& frame) {
  const uint64_t key = uint64_t{frame.caller} << 40 ^ uint64_t { frame.method } << 20 ^ frame.line;
  for (size_t at = key * 0x9E3779B97F4A7C15 >> 40;; ++at) {
    uint32_t& slot = frame_slots_[at & (frame_slots_.size() - 1)];
    if (slot == kEmptySlot) return slot;
    const op_inline_frame& other = frames_[slot];
    if (other.method == frame.method && other.line == frame.line && other.caller == frame.caller) {
      return slot;
    }
  }
}

void MethodDescriber::extend_to(uint64_t end, uint32_t frame) {
  const uint32_t begin = ranges_.empty() ? 0 : ranges_.back().end;
  if (end <= begin) return;
  if (!ranges_.empty() && ranges_.back().frame == frame) {
    ranges_.back().end = static_cast<uint32_t>(end);
  } else {
    ranges_.push_back({begin, static_cast<uint32_t>(end), frame});
  }
}

}  // namespace jitagent::jvmti
