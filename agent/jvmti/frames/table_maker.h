// Makes unwinding tables for the JVM's code, and counts the code that gets none. Not thread-safe.
#pragma once

#include <cstdint>
#include <vector>

#include "libopagent.h"

namespace jitagent::jvmti::frames {

class TableMaker {
 public:
  struct Counts {
    uint64_t tables = 0;
    uint64_t unknown_methods = 0;
    uint64_t unknown_stubs = 0;  // HotSpot also reports tables of constants as stubs
  };

  // The function's table, valid until the next call, or null. Its code must be readable.
  const op_unwind_table* make(const op_function& function);

  const Counts& counts() const { return counts_; }

 private:
  std::vector<uint8_t> buffer_;
  op_unwind_table table_ = {};
  Counts counts_;
};

}  // namespace jitagent::jvmti::frames
