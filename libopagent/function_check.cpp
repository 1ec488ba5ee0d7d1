#include "libopagent/function_check.h"

#include <cerrno>
#include <span>

#include "libopagent/pod_vector.h"

namespace jitagent::opagent {
namespace {

// Counts no further than one past the limit.
size_t length_of(const char* name) {
  return name != nullptr ? strnlen(name, OP_MAX_NAME_LENGTH + 1) : 0;
}

int check_array(const void* items, size_t count) {
  if (count > OP_MAX_LINE_COUNT) return E2BIG;
  return items == nullptr && count != 0 ? EINVAL : 0;
}

int check_methods(const op_function& function) {
  if (const int error = check_array(function.methods, function.method_count)) return error;
  uint64_t total = 0;
  uint64_t longest_file = 0;
  for (const op_method& method : std::span(function.methods, function.method_count)) {
    if (method.name == nullptr) return EINVAL;
    const size_t name = length_of(method.name);
    const size_t file = length_of(method.filename);
    if (std::max(name, file) > OP_MAX_NAME_LENGTH) return ENAMETOOLONG;
    total += name + file;
    if (total > OP_MAX_TEXT_SIZE) return E2BIG;
    longest_file = std::max<uint64_t>(longest_file, file);
  }
  return longest_file != 0 && function.range_count > OP_MAX_TEXT_SIZE / longest_file ? E2BIG : 0;
}

int check_depth(const op_function& function) {
  PodVector<uint32_t> depths;
  if (depths.extend(function.frame_count) == nullptr) return ENOMEM;
  for (size_t i = 0; i < function.frame_count; ++i) {
    const uint32_t caller = function.frames[i].caller;
    depths[i] = caller == OP_NO_CALLER ? 1 : depths[caller] + 1;
    if (depths[i] > OP_MAX_INLINE_DEPTH) return E2BIG;
  }
  return 0;
}

int check_frames(const op_function& function) {
  if (const int error = check_array(function.frames, function.frame_count)) return error;
  for (size_t i = 0; i < function.frame_count; ++i) {
    const op_inline_frame& frame = function.frames[i];
    static_assert(OP_NO_CALLER + 1 == 0);
    if (frame.method >= function.method_count || frame.caller + 1 > i) return EINVAL;
  }
  return function.frame_count > OP_MAX_INLINE_DEPTH ? check_depth(function) : 0;
}

int check_ranges(const op_function& function) {
  if (const int error = check_array(function.ranges, function.range_count)) return error;
  uint32_t previous_end = 0;
  for (const op_inline_range& range : std::span(function.ranges, function.range_count)) {
    if (range.begin < previous_end || range.end <= range.begin || range.end > function.code_size ||
        range.frame >= function.frame_count) {
      return EINVAL;
    }
    previous_end = range.end;
  }
  return 0;
}

int check_unwind_table(const op_unwind_table& table) {
  if (table.data_size > OP_MAX_CODE_SIZE) return E2BIG;
  // perf would give a table without a header to every later function too.
  const bool valid = table.data != nullptr && table.header_size != 0 &&
                     table.header_size <= table.data_size && table.mapped_size <= table.data_size;
  return valid ? 0 : EINVAL;
}

}  // namespace

int check_lines(const debug_line_info* lines, size_t count) {
  if (const int error = check_array(lines, count)) return error;
  const char* checked = nullptr;
  size_t length = 0;
  uint64_t total = 0;
  for (const debug_line_info& line : std::span(lines, count)) {
    if (line.filename != checked) length = length_of(line.filename);
    checked = line.filename;
    if (length > OP_MAX_NAME_LENGTH) return ENAMETOOLONG;
    total += length;
    if (total > OP_MAX_TEXT_SIZE) return E2BIG;
  }
  return 0;
}

int check_function(const op_function& function) {
  if (function.name == nullptr || function.kind > OP_CODE_STUB) return EINVAL;
  if (length_of(function.name) > OP_MAX_NAME_LENGTH) return ENAMETOOLONG;
  if (length_of(function.tier_name) > OP_MAX_NAME_LENGTH) return ENAMETOOLONG;
  if (function.tier_grade > OP_TIER_WRAPPER) return EINVAL;
  if (function.code_size > OP_MAX_CODE_SIZE) return E2BIG;
  if (function.vma > UINT64_MAX - function.code_size) return EINVAL;
  int error = check_lines(function.lines, function.line_count);
  if (error == 0) error = check_methods(function);
  if (error == 0) error = check_frames(function);
  if (error == 0) error = check_ranges(function);
  if (error == 0 && function.unwind != nullptr) error = check_unwind_table(*function.unwind);
  return error;
}

int check_name(const char* name) {
  if (name == nullptr) return EINVAL;
  return length_of(name) > OP_MAX_NAME_LENGTH ? ENAMETOOLONG : 0;
}

int check_vm(const op_vm& vm) {
  if (vm.kind > OP_VM_CORECLR) return EINVAL;
  return std::max(length_of(vm.name), length_of(vm.version)) > OP_MAX_NAME_LENGTH ? ENAMETOOLONG
                                                                                  : 0;
}

int check_interpreter(const op_interpreter& interpreter) {
  const auto is_slot = [](int32_t offset) { return offset < 0 && offset >= INT16_MIN; };
  if (!is_slot(interpreter.method_slot) || !is_slot(interpreter.position_slot) ||
      std::max(interpreter.method_register, interpreter.position_register) > UINT16_MAX ||
      interpreter.continuation_entry_size > UINT16_MAX) {
    return EINVAL;
  }
  if (const int error = check_array(interpreter.ranges, interpreter.range_count)) return error;
  uint64_t previous_end = 0;
  for (const op_interpreter_range& range : std::span(interpreter.ranges, interpreter.range_count)) {
    if (range.vma < previous_end || range.vma > UINT64_MAX - range.code_size ||
        range.role > OP_INTERPRETER_FRAMELESS) {
      return EINVAL;
    }
    previous_end = range.vma + range.code_size;
  }
  return 0;
}

int check_interpreted_methods(const op_interpreted_method* methods, size_t count) {
  if (const int error = check_array(methods, count)) return error;
  uint64_t text_size = 0;
  uint64_t line_count = 0;
  size_t longest = 0;
  const auto add_text = [&](const char* text) {
    const size_t length = length_of(text);
    longest = std::max(longest, length);
    text_size += length;
    return longest <= OP_MAX_NAME_LENGTH && text_size <= OP_MAX_TEXT_SIZE;
  };
  const auto too_long = [&] { return longest > OP_MAX_NAME_LENGTH ? ENAMETOOLONG : E2BIG; };
  for (const op_interpreted_method& method : std::span(methods, count)) {
    if (method.name == nullptr || (method.flags & ~OP_METHOD_NATIVE) != 0) return EINVAL;
    if (const int error = check_array(method.lines, method.line_count)) return error;
    line_count += method.line_count;
    if (line_count > OP_MAX_LINE_COUNT || method.bytecode_size > OP_MAX_CODE_SIZE) return E2BIG;
    if (!add_text(method.name) || !add_text(method.filename)) return too_long();
    for (const op_bytecode_line& line : std::span(method.lines, method.line_count)) {
      if (!add_text(line.filename)) return too_long();
    }
  }
  return 0;
}

int copy_sized(const void* from, void* to, size_t to_size) {
  // More is not a newer struct but a size that was never set.
  constexpr size_t kLargestStruct = 4096;
  const auto* bytes = static_cast<const char*>(from);
  const auto size = read_unaligned<size_t>(bytes);
  if (size < sizeof(size_t) || size > kLargestStruct) return EINVAL;
  const size_t known = std::min(size, to_size);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) return E2BIG;
  memset(to, 0, to_size);
  memcpy(to, from, known);
  return 0;
}

}  // namespace jitagent::opagent
