#include "agent/clr/source_lines.h"

#include <algorithm>

namespace jitagent::clr {
namespace {

// As in .NET's stack traces, code that the compiler added belongs to the statement before it.
const SequencePoint& statement_at(const std::vector<SequencePoint>& points, uint32_t il_offset) {
  const auto after = std::partition_point(points.begin(), points.end(), [&](const auto& point) {
    return point.il_offset <= il_offset;
  });
  return after == points.begin() ? points.front() : *(after - 1);
}

}  // namespace

SourceLines::SourceLines(const PortablePdb& pdb, Token method, std::vector<IlMapEntry> il_map) {
  const std::vector<SequencePoint> points = pdb.sequence_points(method);
  if (points.empty()) return;

  // The map comes in IL order, with statements that were optimised away as empty ranges. The end of
  // the last range may be given as 0.
  std::erase_if(il_map, [](const IlMapEntry& entry) {
    return entry.native_start == entry.native_end && entry.native_end != 0;
  });
  std::stable_sort(il_map.begin(), il_map.end(), [](const auto& a, const auto& b) {
    return std::pair(a.native_start, a.native_end) < std::pair(b.native_start, b.native_end);
  });

  for (const IlMapEntry& entry : il_map) {
    if (entry.il_offset == kIlEpilog) continue;  // stays with the statement that returns
    Line line{entry.native_start, 0, 0};
    if (entry.il_offset != kIlNoMapping) {
      const SequencePoint& point =
          statement_at(points, entry.il_offset == kIlProlog ? 0 : entry.il_offset);
      const auto [path, added] = paths_.try_emplace(point.document);
      if (added) path->second = pdb.document_path(point.document);
      if (!path->second.empty()) line = {entry.native_start, point.line, point.document};
    }
    if (!lines_.empty() && lines_.back().native_offset == line.native_offset) lines_.pop_back();
    lines_.push_back(line);
  }
}

std::vector<debug_line_info> SourceLines::in_extent(const CodeExtent& extent, size_t offset) const {
  std::vector<debug_line_info> entries;
  for (const Line& line : lines_) {
    if (line.native_offset >= offset + extent.size) break;
    // Of the lines that start at or before the extent, the last reaches into it.
    if (line.native_offset <= offset) entries.clear();
    entries.push_back({
        .vma = extent.start + (std::max<size_t>(line.native_offset, offset) - offset),
        .lineno = line.number,
        .filename = line.document == 0 ? nullptr : paths_.at(line.document).c_str(),
    });
  }
  return entries;
}

}  // namespace jitagent::clr
