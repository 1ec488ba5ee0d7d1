// From an offset into a function's code to its source line and inline stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/jitdump/dump.h"

namespace jitagent::jitdump {

struct SourceFrame {
  std::string_view name;
  std::string_view file;  // empty: unknown
  uint32_t line = 0;      // 0: unknown. In a caller, the line of the call.

  bool operator==(const SourceFrame&) const = default;
};

// The bytes from offset `begin` up to `end` belong to this line.
struct LineRange {
  uint64_t begin = 0;
  uint64_t end = 0;
  std::string_view file;
  uint32_t line = 0;
  uint32_t column = 0;
};

// Decoding takes time and memory, so make one only for a function that has samples, and keep it.
// Its views point into the dump.
class SourceMap {
 public:
  SourceMap(const Dump& dump, const Body& body);

  // Replaces `stack` with the frames at this offset, outermost first. The first is always there,
  // and has the function's own name; each further one is an inlined call.
  void stack_at(uint64_t offset, std::vector<SourceFrame>& stack) const;
  // The line that perf would show, or null.
  const LineRange* line_at(uint64_t offset) const;

  // Where the function itself is written; empty when unknown.
  std::string_view file() const { return file_; }

  // Ascending, disjoint, not empty and inside the code.
  const std::vector<LineRange>& lines() const { return lines_; }
  const InlineStacks& inline_stacks() const { return inline_stacks_; }

  // Set when the inline stacks could not be decoded. The map then has lines alone.
  const std::optional<Error>& damage() const { return damage_; }

 private:
  std::string_view name_;
  std::string_view file_;
  std::vector<LineRange> lines_;
  InlineStacks inline_stacks_;
  std::optional<Error> damage_;
};

}  // namespace jitagent::jitdump
