#include "libopagent/extension_blocks.h"

#include <bit>
#include <span>

namespace jitagent::opagent::extension_blocks {
namespace {

namespace ext = wire::extension;

// Numbers the distinct strings of one block. Inlined methods share few files.
class StringNumbers {
 public:
  explicit StringNumbers(size_t most_strings) {
    strings_.reserve(most_strings);
    const size_t slot_count = std::bit_ceil(2 * most_strings + 1);
    if (slots_.extend(slot_count) != nullptr) std::fill(slots_.begin(), slots_.end(), 0);
  }

  uint32_t number(std::string_view text) {
    if (failed()) return 0;
    size_t slot = hash(text);
    for (;; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == 0) break;
      if (strings_[slots_[slot] - 1] == text) return slots_[slot] - 1;
    }
    if (!strings_.push_back(text)) return 0;
    slots_[slot] = static_cast<uint32_t>(strings_.size());
    return slots_[slot] - 1;
  }

  const PodVector<std::string_view>& strings() const { return strings_; }
  bool failed() const { return slots_.failed() || strings_.failed(); }

 private:
  static size_t hash(std::string_view text) {
    constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
    uint64_t hash = text.size();
    for (; text.size() >= 8; text.remove_prefix(8)) {
      hash = (std::rotl(hash, 29) ^ read_unaligned<uint64_t>(text.data())) * kMixer;
    }
    for (const char c : text) hash = std::rotl(hash, 8) ^ static_cast<uint8_t>(c);
    hash *= kMixer;
    return hash >> 32;
  }

  PodVector<uint32_t> slots_;  // a string's number + 1
  PodVector<std::string_view> strings_;
};

size_t leb128_size(uint64_t value) {
  return (std::bit_width(value | 1) + 6) / 7;
}

void put_start(ByteBuffer& out) {
  out.put_bytes(ext::kMagic);
  out.put_leb128(ext::kVersion);
}

void put_number_block(ByteBuffer& out, ext::Tag tag, uint64_t value) {
  out.put_leb128(tag);
  out.put_leb128(leb128_size(value));
  out.put_leb128(value);
}

bool put_inline_stacks(ByteBuffer& out, const op_function& function) {
  StringNumbers numbers(2 * function.method_count);
  ByteBuffer tables;
  tables.reserve(32 + 4 * (function.method_count + function.frame_count + function.range_count));
  tables.put_leb128(function.method_count);
  for (const op_method& method : std::span(function.methods, function.method_count)) {
    tables.put_leb128(numbers.number(method.name));
    tables.put_leb128(method.filename != nullptr ? numbers.number(method.filename) + 1 : 0);
  }
  tables.put_leb128(function.frame_count);
  for (size_t i = 0; i < function.frame_count; ++i) {
    const op_inline_frame& frame = function.frames[i];
    tables.put_leb128(frame.method);
    tables.put_leb128(frame.line);
    tables.put_leb128(frame.caller == OP_NO_CALLER ? 0 : i - frame.caller);
  }
  tables.put_leb128(function.range_count);
  uint32_t previous_end = 0;
  for (const op_inline_range& range : std::span(function.ranges, function.range_count)) {
    tables.put_leb128(range.begin - previous_end);
    tables.put_leb128(range.end - range.begin);
    tables.put_leb128(range.frame);
    previous_end = range.end;
  }

  size_t size = leb128_size(numbers.strings().size()) + tables.size();
  for (const std::string_view text : numbers.strings())
    size += leb128_size(text.size()) + text.size();
  out.put_leb128(ext::kInlineStacks);
  out.put_leb128(size);
  out.put_leb128(numbers.strings().size());
  for (const std::string_view text : numbers.strings()) {
    out.put_leb128(text.size());
    out.put_bytes(text);
  }
  out.put_bytes(tables.view());
  return !numbers.failed() && !tables.failed();
}

}  // namespace

void put_trailer(ByteBuffer& out, ext::Tag tag, uint64_t value) {
  put_start(out);
  put_number_block(out, tag, value);
}

bool put_function_trailer(ByteBuffer& out, const op_function& function, uint64_t reported_at) {
  if (reported_at == 0 && function.kind == OP_CODE_COMPILED && function.range_count == 0)
    return true;
  put_start(out);
  if (reported_at != 0) put_number_block(out, ext::kReportedAt, reported_at);
  if (function.kind != OP_CODE_COMPILED) put_number_block(out, ext::kCodeKind, function.kind);
  return function.range_count == 0 || put_inline_stacks(out, function);
}

}  // namespace jitagent::opagent::extension_blocks
