#include "libopagent/line_table.h"

namespace jitagent::opagent {
namespace {

bool same_source(const LineTable::Row& a, const LineTable::Row& b) {
  if (a.file == nullptr || b.file == nullptr) return a.file == b.file;
  return a.line == b.line && (a.file == b.file || strcmp(a.file, b.file) == 0);
}

bool comes_before(const LineTable::Row& a, const LineTable::Row& b) {
  return a.offset != b.offset ? a.offset < b.offset : a.arrival < b.arrival;
}

}  // namespace

void LineTable::reset(uint64_t code_size) {
  rows_.clear();
  code_size_ = code_size;
}

void LineTable::add(uint64_t offset, uint32_t line, const char* file) {
  if (offset >= code_size_) return;
  // An empty name would end the file table that perf makes; "\xff" garbles its output.
  const bool known =
      line != 0 && file != nullptr && file[0] != '\0' && !(file[0] == '\xff' && file[1] == '\0');
  rows_.push_back(
      {static_cast<uint32_t>(offset), known ? line : 0, known ? file : nullptr, rows_.size()});
}

void LineTable::add_lines(uint64_t vma, std::span<const debug_line_info> lines) {
  for (const debug_line_info& line : lines) add(line.vma - vma, line.lineno, line.filename);
}

void LineTable::add_function(const op_function& function) {
  if (function.line_count != 0) {
    return add_lines(function.vma, {function.lines, function.line_count});
  }
  for (size_t i = 0; i < function.range_count; ++i) {
    const op_inline_range& range = function.ranges[i];
    // Inlined code without source, such as a lambda's proxy, counts for the line that calls it.
    const op_inline_frame* frame = &function.frames[range.frame];
    const auto file = [&] { return function.methods[frame->method].filename; };
    while ((frame->line == 0 || file() == nullptr) && frame->caller != OP_NO_CALLER) {
      frame = &function.frames[frame->caller];
    }
    add(range.begin, frame->line, file());
    if (i + 1 == function.range_count || function.ranges[i + 1].begin != range.end) {
      add(range.end, 0, nullptr);
    }
  }
}

void LineTable::finish() {
  if (!std::is_sorted(rows_.begin(), rows_.end(), comes_before)) {
    std::sort(rows_.begin(), rows_.end(), comes_before);
  }
  size_t kept = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Row row = rows_[i];
    if (i + 1 < rows_.size() && rows_[i + 1].offset == row.offset) continue;
    if (kept == 0 ? row.file == nullptr : same_source(rows_[kept - 1], row)) continue;
    rows_[kept++] = row;
  }
  rows_.truncate(kept);
  if (kept != 0 && rows_.back().file != nullptr) {
    rows_.push_back({static_cast<uint32_t>(code_size_), 0, nullptr, 0});
  }
}

}  // namespace jitagent::opagent
