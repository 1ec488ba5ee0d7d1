// A function's source lines, brought into the order and shape that perf needs.
#pragma once

#include <span>

#include "libopagent.h"
#include "libopagent/pod_vector.h"

namespace jitagent::opagent {

class LineTable {
 public:
  // Covers the bytes from `offset` up to the next row.
  struct Row {
    uint32_t offset;
    uint32_t line;
    const char* file;  // null: a hole
    size_t arrival;
  };

  void reset(uint64_t code_size);

  // Rows outside the code are ignored. Of two at one offset, the later counts.
  void add(uint64_t offset, uint32_t line, const char* file);
  void add_lines(uint64_t vma, std::span<const debug_line_info> lines);
  // The function's lines or, without any, those of its innermost frames.
  void add_function(const op_function& function);

  // Sorts the rows and merges equal neighbours. Then a table that is not empty starts with a line
  // and ends with a hole, which says where the last line ends.
  void finish();

  std::span<const Row> rows() const { return {rows_.begin(), rows_.size()}; }
  uint64_t code_size() const { return code_size_; }
  bool failed() const { return rows_.failed(); }

 private:
  PodVector<Row> rows_;
  uint64_t code_size_ = 0;
};

}  // namespace jitagent::opagent
