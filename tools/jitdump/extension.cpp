#include "tools/jitdump/extension.h"

#include <fmt/core.h>

#include "include/libopagent.h"
#include "libopagent/wire/extension.h"

namespace jitagent::jitdump {
namespace {

namespace extension = wire::extension;

static_assert(kMaxInlineDepth == OP_MAX_INLINE_DEPTH);

// A kind of the future is at least not a function of the program.
CodeKind to_code_kind(uint64_t number) {
  if (number == OP_CODE_COMPILED) return CodeKind::kCompiled;
  return number == OP_CODE_INTERPRETER ? CodeKind::kInterpreter : CodeKind::kStub;
}

std::vector<InlineStacks::Method> read_inlined_methods(ByteReader& payload) {
  std::vector<std::string_view> strings(read_count(payload, 1, "strings"));
  for (std::string_view& string : strings) string = read_text(payload);

  std::vector<InlineStacks::Method> methods(read_count(payload, 2, "methods"));
  for (InlineStacks::Method& method : methods) {
    method.name = strings[read_below(payload, strings.size(), "string")];
    const uint32_t file = read_below(payload, strings.size() + 1, "file");
    if (file != 0) method.file = strings[file - 1];
  }
  return methods;
}

std::vector<InlineStacks::Frame> read_frames(ByteReader& payload, size_t method_count) {
  std::vector<InlineStacks::Frame> frames(read_count(payload, 3, "inline frames"));
  std::vector<uint32_t> depths(frames.size(), 1);
  for (uint32_t i = 0; i < frames.size(); ++i) {
    frames[i].method = read_below(payload, method_count, "method");
    frames[i].line = read_below(payload, uint64_t{UINT32_MAX} + 1, "line");
    const uint32_t distance = read_below(payload, i + 1, "caller");
    if (distance == 0) continue;
    frames[i].caller = i - distance;
    depths[i] = depths[i - distance] + 1;
    if (depths[i] > kMaxInlineDepth) {
      payload.fail(fmt::format("an inline stack is deeper than {} frames", kMaxInlineDepth));
    }
  }
  return frames;
}

std::vector<InlineStacks::Range> read_ranges(ByteReader& payload, size_t frame_count) {
  std::vector<InlineStacks::Range> ranges(read_count(payload, 3, "inline ranges"));
  uint32_t end = 0;
  for (InlineStacks::Range& range : ranges) {
    range.begin = end + read_below(payload, UINT32_MAX - end, "gap");
    range.end = range.begin + read_below(payload, UINT32_MAX - range.begin, "length");
    range.frame = read_below(payload, frame_count, "frame");
    end = range.end;
  }
  return ranges;
}

}  // namespace

uint32_t read_below(ByteReader& payload, uint64_t limit, std::string_view what) {
  const ByteReader start = payload;
  const uint64_t number = payload.uleb128();
  if (number >= limit) start.fail(fmt::format("{} {} is out of range", what, number));
  return static_cast<uint32_t>(number);
}

size_t read_count(ByteReader& payload, size_t item_size, std::string_view items) {
  // A method can bring two strings.
  const uint64_t count = read_below(payload, 2 * uint64_t{OP_MAX_LINE_COUNT} + 1, "the count");
  return payload.checked_count(count, item_size, items);
}

std::string_view read_text(ByteReader& payload) {
  return payload.text(payload.uleb128());
}

std::string_view name_of(CodeKind kind) {
  if (kind == CodeKind::kCompiled) return "compiled";
  return kind == CodeKind::kInterpreter ? "interpreter" : "stub";
}

std::optional<Extension> read_extension(ByteReader trailer) {
  if (!as_text(trailer.rest()).starts_with(extension::kMagic)) return std::nullopt;
  trailer.skip(extension::kMagic.size());
  Extension result;
  result.version = trailer.uleb128();
  while (result.version == extension::kVersion && !trailer.at_end()) {
    const uint64_t tag = trailer.uleb128();
    ByteReader payload = trailer.slice(trailer.uleb128());
    if (tag == extension::kUnload) result.unloaded_code_index = payload.uleb128();
    if (tag == extension::kMovedTo) result.moved_to_code_index = payload.uleb128();
    if (tag == extension::kInlineStacks) result.inline_stacks = payload;
    if (tag == extension::kReportedAt) result.reported_time = payload.uleb128();
    if (tag == extension::kCodeKind) result.kind = to_code_kind(payload.uleb128());
    if (tag == extension::kLoss) result.loss_errno = payload.uleb128();
    if (tag == extension::kTier) result.tier = read_tier(payload);
    if (tag == extension::kVm) result.vm = payload;
    if (tag == extension::kInterpreter) result.interpreter = payload;
    if (tag == extension::kMethods) result.methods = payload;
    if (tag == extension::kThreadName) result.thread_name = payload;
    if (tag == extension::kNotForPerf) result.not_for_perf = true;
  }
  return result;
}

InlineStacks read_inline_stacks(ByteReader payload) {
  InlineStacks stacks;
  stacks.methods = read_inlined_methods(payload);
  stacks.frames = read_frames(payload, stacks.methods.size());
  stacks.ranges = read_ranges(payload, stacks.frames.size());
  return stacks;
}

}  // namespace jitagent::jitdump
