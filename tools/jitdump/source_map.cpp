#include "tools/jitdump/source_map.h"

#include <algorithm>

namespace jitagent::jitdump {
namespace {

// An entry covers the bytes up to the next one, and the last those up to `size`.
std::vector<LineRange> to_ranges(const std::vector<LineEntry>& sorted, uint64_t base_addr,
                                 uint64_t size) {
  const auto offset_of = [&](const LineEntry& entry) {
    return entry.addr < base_addr ? 0 : std::min(entry.addr - base_addr, size);
  };
  std::vector<LineRange> ranges;
  ranges.reserve(sorted.size());
  for (size_t i = 0; i < sorted.size(); ++i) {
    const LineEntry& entry = sorted[i];
    const uint64_t begin = offset_of(entry);
    const uint64_t end = i + 1 < sorted.size() ? offset_of(sorted[i + 1]) : size;
    const bool is_hole = entry.line == 0;
    const bool is_far_before = entry.addr < base_addr && base_addr - entry.addr > kLongestLeadIn;
    if (begin < end && !is_hole && !is_far_before) {
      ranges.push_back({begin, end, entry.file, entry.line, entry.column});
    }
  }
  return ranges;
}

// As libopagent makes them for perf: inlined code without source counts for the line that calls it.
std::vector<LineRange> innermost_lines(const InlineStacks& stacks, uint64_t size) {
  std::vector<LineRange> lines;
  for (const InlineStacks::Range& range : stacks.ranges) {
    const uint64_t end = std::min<uint64_t>(range.end, size);
    for (uint32_t index = range.frame; index != InlineStacks::kNoCaller && range.begin < end;
         index = stacks.frames[index].caller) {
      const uint32_t line = stacks.frames[index].line;
      const std::string_view file = stacks.methods[stacks.frames[index].method].file;
      if (line == 0 || file.empty()) continue;
      if (!lines.empty() && lines.back().end == range.begin && lines.back().line == line &&
          lines.back().file == file) {
        lines.back().end = end;
      } else {
        lines.push_back({range.begin, end, file, line, 0});
      }
      break;
    }
  }
  return lines;
}

template <typename Range>
const Range* find_range(const std::vector<Range>& ranges, uint64_t offset) {
  const auto found = std::partition_point(
      ranges.begin(), ranges.end(), [offset](const Range& range) { return range.end <= offset; });
  return found != ranges.end() && found->begin <= offset ? &*found : nullptr;
}

}  // namespace

SourceMap::SourceMap(const Dump& dump, const Body& body) : name_(body.name) {
  if (body.debug_info_offset == 0) return;
  const RecordReader& records = dump.records();
  std::vector<LineEntry> entries;
  const DebugInfo info = records.debug_info(records.record_at(body.debug_info_offset), &entries);
  if (!info.sorted) {
    std::stable_sort(entries.begin(), entries.end(),
                     [](const LineEntry& a, const LineEntry& b) { return a.addr < b.addr; });
  }
  // Entries keep the addresses from before any move.
  const uint64_t base_addr = dump.header().format == Format::kPerf
                                 ? info.code_addr + dump.contents().line_bias
                                 : body.runtime_addr;
  // perf lets the last entry cover nothing, so writers that know this add one to close the table.
  if (info.closed && info.sorted) entries.back().line = 0;
  lines_ = to_ranges(entries, base_addr, body.size);
  if (!lines_.empty()) file_ = lines_.front().file;

  if (!body.has_inline_stacks) return;
  try {
    inline_stacks_ = read_inline_stacks(read_extension(info.trailer).value().inline_stacks.value());
  } catch (const Error& error) {
    damage_ = error;
  }
  if (entries.empty() && body.has_lines) lines_ = innermost_lines(inline_stacks_, body.size);
  if (inline_stacks_.frames.empty()) return;
  // The first frame has no caller, so it is the function's own. A function with lines from several
  // files is listed once for each, its own first.
  const std::string_view own = inline_stacks_.methods[inline_stacks_.frames.front().method].name;
  file_ = std::ranges::find(inline_stacks_.methods, own, &InlineStacks::Method::name)->file;
}

const LineRange* SourceMap::line_at(uint64_t offset) const {
  return find_range(lines_, offset);
}

void SourceMap::stack_at(uint64_t offset, std::vector<SourceFrame>& stack) const {
  stack.clear();
  const InlineStacks::Range* range = find_range(inline_stacks_.ranges, offset);
  if (range == nullptr) {
    const LineRange* line = line_at(offset);
    stack.push_back(line != nullptr ? SourceFrame{name_, line->file, line->line}
                                    : SourceFrame{name_, file_, 0});
    return;
  }
  for (uint32_t index = range->frame; index != InlineStacks::kNoCaller;) {
    const InlineStacks::Frame& frame = inline_stacks_.frames[index];
    const InlineStacks::Method& method = inline_stacks_.methods[frame.method];
    stack.push_back({method.name, method.file, frame.line});
    index = frame.caller;
  }
  std::reverse(stack.begin(), stack.end());
  stack.front().name = name_;
}

}  // namespace jitagent::jitdump
