#include "libopagent/extension_blocks.h"

#include <bit>
#include <span>

namespace jitagent::opagent::extension_blocks {
namespace {

namespace ext = wire::extension;

// Spares a block most repeats of a file's name: inlined methods share few files.
class RecentFiles {
 public:
  // The number that the file was given before, or else `next_number`.
  uint32_t number(std::string_view file, uint32_t next_number) {
    Slot& slot = slots_[hash(file) % std::size(slots_)];
    if (slot.file == nullptr || file != std::string_view(slot.file, slot.size)) {
      slot = {file.data(), static_cast<uint32_t>(file.size()), next_number};
    }
    return slot.number;
  }

 private:
  struct Slot {
    const char* file;
    uint32_t size;
    uint32_t number;
  };

  // Paths differ most shortly before their end.
  static size_t hash(std::string_view file) {
    constexpr size_t kFromEnd = 12;
    const uint64_t part =
        file.size() < kFromEnd ? 0 : read_unaligned<uint64_t>(&file[file.size() - kFromEnd]);
    return (part + file.size()) * 0x9E3779B97F4A7C15 >> 58;
  }

  Slot slots_[32] = {};
};

size_t leb128_size(uint64_t value) {
  return (std::bit_width(value | 1) + 6) / 7;
}

void put_start(ByteBuffer& out) {
  out.put_bytes(ext::kMagic);
  out.put_leb128(ext::kVersion);
}

void put_tier(ByteBuffer& out, const op_function& function) {
  const std::string_view name = function.tier_name;
  out.put_leb128(ext::kTier);
  out.put_leb128(leb128_size(function.tier_grade) + leb128_size(name.size()) + name.size());
  out.put_leb128(function.tier_grade);
  out.put_text(name);
}

char* write_frames_and_ranges(char* to, const op_function& function) {
  to = write_leb128(to, function.frame_count);
  uint32_t index = 0;
  for (const op_inline_frame frame : std::span(function.frames, function.frame_count)) {
    to = write_leb128(to, frame.method);
    to = write_leb128(to, frame.line);
    to = write_leb128(to, frame.caller == OP_NO_CALLER ? 0 : index - frame.caller);
    ++index;
  }
  to = write_leb128(to, function.range_count);
  uint32_t previous_end = 0;
  for (const op_inline_range range : std::span(function.ranges, function.range_count)) {
    to = write_leb128(to, range.begin - previous_end);
    to = write_leb128(to, range.end - range.begin);
    to = write_leb128(to, range.frame);
    previous_end = range.end;
  }
  return to;
}

bool put_inline_stacks(ByteBuffer& out, const op_function& function) {
  constexpr size_t kLongestNumber = 5;  // all have 32 bits
  ByteBuffer tables;
  char* to = tables.extend(kLongestNumber * (3 + 2 * function.method_count +
                                             3 * (function.frame_count + function.range_count)));
  if (to == nullptr) return false;

  const size_t start = out.size();
  RecentFiles files;
  uint32_t string_count = 0;
  to = write_leb128(to, function.method_count);
  for (const op_method& method : std::span(function.methods, function.method_count)) {
    out.put_text(method.name);
    to = write_leb128(to, string_count++);
    if (method.filename == nullptr) {
      to = write_leb128(to, 0);
      continue;
    }
    const std::string_view file = method.filename;
    const uint32_t number = files.number(file, string_count);
    to = write_leb128(to, number + 1);
    if (number != string_count) continue;
    out.put_text(file);
    ++string_count;
  }
  tables.truncate(write_frames_and_ranges(to, function) - tables.begin());

  char head[3 * kLongestLeb128];
  to = write_leb128(head, ext::kInlineStacks);
  to = write_leb128(to, leb128_size(string_count) + out.size() - start + tables.size());
  to = write_leb128(to, string_count);
  out.insert_bytes(start, {head, to});
  out.put_bytes(tables.view());
  return true;
}

}  // namespace

void put_number_block(ByteBuffer& out, ext::Tag tag, uint64_t value) {
  out.put_leb128(tag);
  out.put_leb128(leb128_size(value));
  out.put_leb128(value);
}

void put_trailer(ByteBuffer& out, ext::Tag tag, uint64_t value) {
  put_start(out);
  put_number_block(out, tag, value);
}

void put_trailer_head(ByteBuffer& out, ext::Tag tag, size_t payload_size) {
  put_start(out);
  out.put_leb128(tag);
  out.put_leb128(payload_size);
}

bool put_function_trailer(ByteBuffer& out, const op_function& function, uint64_t reported_at) {
  if (reported_at == 0 && function.kind == OP_CODE_COMPILED && function.range_count == 0 &&
      function.tier_name == nullptr) {
    return true;
  }
  put_start(out);
  if (reported_at != 0) put_number_block(out, ext::kReportedAt, reported_at);
  if (function.kind != OP_CODE_COMPILED) put_number_block(out, ext::kCodeKind, function.kind);
  if (function.tier_name != nullptr) put_tier(out, function);
  return function.range_count == 0 || put_inline_stacks(out, function);
}

}  // namespace jitagent::opagent::extension_blocks
