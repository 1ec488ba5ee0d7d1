// Decodes what jitagent adds to perf's format; libopagent/wire/extension.h defines it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/base/byte_reader.h"
#include "tools/jitdump/vm_facts.h"

namespace jitagent::jitdump {

// No writer of ours goes further.
inline constexpr uint32_t kMaxInlineDepth = 1024;

enum class CodeKind : uint8_t { kCompiled, kInterpreter, kStub };

// "compiled", "interpreter" or "stub".
std::string_view name_of(CodeKind kind);

struct Extension {
  uint64_t version = 0;  // in a version that we do not know, all else is absent
  std::optional<uint64_t> unloaded_code_index;
  std::optional<uint64_t> moved_to_code_index;
  std::optional<ByteReader> inline_stacks;
  std::optional<uint64_t> reported_time;
  std::optional<CodeKind> kind;
  std::optional<uint64_t> loss_errno;
  std::optional<Tier> tier;
  // The payloads of the blocks that vm_facts.h and method_table.h decode.
  std::optional<ByteReader> vm;
  std::optional<ByteReader> interpreter;
  std::optional<ByteReader> methods;
  std::optional<ByteReader> thread_name;
  bool not_for_perf = false;
};

// The parts of a payload. Each throws an Error for a value that is out of range.
uint32_t read_below(ByteReader& payload, uint64_t limit, std::string_view what);
size_t read_count(ByteReader& payload, size_t item_size, std::string_view items);
std::string_view read_text(ByteReader& payload);

// Reads a DebugInfo's trailer. Nothing when that is mere padding; an Error when it is damaged.
std::optional<Extension> read_extension(ByteReader trailer);

// Every index is in range, callers come before their callees, and ranges ascend without overlap.
struct InlineStacks {
  static constexpr uint32_t kNoCaller = UINT32_MAX;

  struct Method {
    std::string_view name;
    std::string_view file;  // empty: unknown
  };
  struct Frame {
    uint32_t method = 0;
    uint32_t line = 0;  // 0: unknown
    uint32_t caller = kNoCaller;
  };
  struct Range {
    uint32_t begin = 0;  // offsets into the code
    uint32_t end = 0;
    uint32_t frame = 0;  // the innermost
  };

  std::vector<Method> methods;
  std::vector<Frame> frames;
  std::vector<Range> ranges;
};

// Throws an Error when the payload is damaged.
InlineStacks read_inline_stacks(ByteReader payload);

}  // namespace jitagent::jitdump
