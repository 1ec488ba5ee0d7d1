// Reads the largest symbol tables while the recording goes on, so that its end need not wait.
#pragma once

#include <sys/types.h>

#include <future>
#include <vector>

#include "tools/symbols/symbol_cache.h"

namespace jitagent::record {

class SymbolReader {
 public:
  // Starts on the kernel if asked to, and on the largest binary of each process, which is as a
  // rule its runtime. Only while can_start().
  void start(const std::vector<pid_t>& pids, bool with_kernel);
  bool can_start() const { return !is_too_late_; }
  // For the next load. Waits for what has been started.
  symbols::SymbolCache& cache();

 private:
  symbols::SymbolCache cache_;
  bool is_too_late_ = false;
  std::future<void> reading_;
};

}  // namespace jitagent::record
