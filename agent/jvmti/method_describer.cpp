#include "agent/jvmti/method_describer.h"

#include <algorithm>

namespace jitagent::jvmti {
namespace {

// First guesses at the sizes of the tables.
constexpr size_t kPcsPerFrame = 2;
constexpr size_t kPcsPerMethod = 8;
constexpr size_t kUsualDepth = 8;

// Each pc's stack is a separate allocation of the JVM's.
constexpr size_t kPrefetchDistance = 8;

std::span<const PCStackInfo> inline_stacks(const void* compile_info) {
  const auto* record = static_cast<const jvmtiCompiledMethodLoadRecordHeader*>(compile_info);
  while (record != nullptr && record->kind != JVMTI_CMLR_INLINE_INFO) record = record->next;
  if (record == nullptr) return {};
  const auto* info = reinterpret_cast<const jvmtiCompiledMethodLoadInlineRecord*>(record);
  if (info->pcinfo == nullptr || info->numpcs <= 0) return {};
  return {info->pcinfo, static_cast<size_t>(info->numpcs)};
}

}  // namespace

MethodDescriber::MethodDescriber(jvmtiEnv* jvmti, const MethodLoad& load, bool with_lines)
    : load_(load),
      with_lines_(with_lines),
      stacks_(with_lines ? inline_stacks(load.compile_info) : std::span<const PCStackInfo>()),
      frames_(stacks_.size() / kPcsPerFrame + 4, &memory_),
      ranges_(&memory_),
      levels_(&memory_),
      methods_(jvmti, with_lines, stacks_.size() / kPcsPerMethod + 4, &memory_) {
  ranges_.reserve(stacks_.size() + 1);
  levels_.reserve(kUsualDepth);
}

std::optional<op_function> MethodDescriber::describe(MethodNames& names, uint64_t unload_count) {
  const uint32_t compiled = methods_.index_of(load_.method);
  if (with_lines_) add_ranges(compiled);
  names.begin_event(with_lines_, unload_count);
  const std::span<const op_method> methods = methods_.with_names(names);
  if (methods.empty()) return std::nullopt;

  op_function function{};
  function.size = sizeof function;
  function.name = methods[compiled].name;
  function.vma = reinterpret_cast<uintptr_t>(load_.code);
  function.code = load_.code;
  function.code_size = load_.code_size;
  if (!with_lines_) return function;

  function.methods = methods.data();
  function.method_count = methods.size();
  function.frames = frames_.items().data();
  function.frame_count = frames_.items().size();
  function.ranges = ranges_.data();
  function.range_count = ranges_.size();
  if (names.has_smaps()) apply_smaps(names, function);
  return function;
}

// A frame takes its file from its method, so a method is listed again for each further file.
void MethodDescriber::apply_smaps(const MethodNames& names, op_function& function) {
  mapped_methods_.assign(function.methods, function.methods + function.method_count);
  mapped_frames_.assign(function.frames, function.frames + function.frame_count);
  for (op_inline_frame& frame : mapped_frames_) {
    const op_method& own = function.methods[frame.method];
    const Smap* smap = frame.line != 0 ? names.smap_of(own) : nullptr;
    if (smap == nullptr) continue;
    const Smap::Position position = smap->map(frame.line);
    frame.line = position.line;
    if (position.file == nullptr) continue;
    const auto listed =
        std::find_if(mapped_methods_.begin() + static_cast<ptrdiff_t>(function.method_count),
                     mapped_methods_.end(), [&](const op_method& other) {
                       return other.name == own.name && other.filename == position.file;
                     });
    frame.method = listed - mapped_methods_.begin();
    if (listed == mapped_methods_.end()) mapped_methods_.push_back({own.name, position.file});
  }
  function.methods = mapped_methods_.data();
  function.method_count = mapped_methods_.size();
  function.frames = mapped_frames_.data();
}

// The specification says that a pc starts its range, but HotSpot's pcs end theirs:
//   code start ..entry 0.. pc 0 ..entry 1.. pc 1 ..no entry.. code end
void MethodDescriber::add_ranges(uint32_t compiled) {
  const auto offset_of = [&](const void* pc) {
    const auto start = reinterpret_cast<uintptr_t>(load_.code);
    const auto address = reinterpret_cast<uintptr_t>(pc);
    return address < start ? 0 : std::min<uint64_t>(address - start, load_.code_size);
  };
  for (size_t i = 0; i < stacks_.size(); ++i) {
    const PCStackInfo& ahead = stacks_[std::min(i + kPrefetchDistance, stacks_.size() - 1)];
    __builtin_prefetch(ahead.methods);
    __builtin_prefetch(ahead.bcis);
    const PCStackInfo& stack = stacks_[i];
    if (stack.numstackframes > 0) extend_to(offset_of(stack.pc), frame_of_stack(stack));
  }
  if (stacks_.empty()) {
    for (const jvmtiAddrLocationMap& entry : load_.map) {
      extend_to(offset_of(entry.start_address), outermost_frame(compiled, entry.location));
    }
  }

  // What follows the last pc is the compiled method's own: its epilogue and its exits to the VM.
  uint32_t own = ranges_.empty() ? outermost_frame(compiled, -1) : ranges_.back().frame;
  while (frames_.items()[own].caller != OP_NO_CALLER) own = frames_.items()[own].caller;
  extend_to(load_.code_size, own);
}

uint32_t MethodDescriber::frame_of_stack(const PCStackInfo& stack) {
  const auto count = static_cast<size_t>(stack.numstackframes);
  const size_t depth = std::min<size_t>(count, OP_MAX_INLINE_DEPTH);
  uint32_t frame = OP_NO_CALLER;
  for (size_t level = 0; level < depth; ++level) {
    jmethodID id = stack.methods[count - 1 - level];
    const jint bytecode_index = stack.bcis[count - 1 - level];
    const Level* previous =
        level < levels_.size() && levels_[level].id == id ? &levels_[level] : nullptr;
    if (previous == nullptr || bytecode_index < previous->span.first ||
        bytecode_index > previous->span.last) {
      const uint32_t method = previous != nullptr ? previous->method : methods_.index_of(id);
      const LineSpan span = methods_.line_at(method, bytecode_index);
      levels_.erase(levels_.begin() + static_cast<ptrdiff_t>(level), levels_.end());
      levels_.push_back({id, span, method, frames_.number({method, span.line, frame})});
    }
    frame = levels_[level].frame;
  }
  return frame;
}

uint32_t MethodDescriber::outermost_frame(uint32_t method, jlocation bytecode_index) {
  const LineSpan span = methods_.line_at(method, static_cast<jint>(bytecode_index));
  return frames_.number({method, span.line, OP_NO_CALLER});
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
