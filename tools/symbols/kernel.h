// Names for kernel addresses, from a kallsyms that is known to be the recorded kernel's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/symbols/text_tables.h"

namespace jitagent::symbols {

// What the recording knows of its kernel. Any part may be missing.
struct KernelIdentity {
  std::string build_id;
  std::string os_release;
  std::string host;
  std::string reference_name = "_text";  // a symbol, and where it was
  uint64_t reference_addr = 0;
};

bool is_this_machine(const KernelIdentity& kernel);
bool is_running_kernel(const KernelIdentity& kernel);

// Is read once, since the kernel takes long to print it and it cannot change. Thread-safe.
const SortedKallsyms& running_kernel_code();

class KernelSymbols {
 public:
  // Tries `kallsyms_path` unless that is empty, else the running kernel, else perf's cache.
  KernelSymbols(const KernelIdentity& kernel, const std::string& kallsyms_path);

  bool available() const { return running_ != nullptr || !kallsyms_.symbols.empty(); }
  // The symbol's address is the recorded one too.
  std::optional<Symbol> find(uint64_t runtime_addr, bool in_module);

 private:
  const SortedKallsyms* running_ = nullptr;
  Kallsyms kallsyms_;  // beside running_, only once an address lies outside that
  bool has_read_all_ = false;
  uint64_t shift_ = 0;  // each boot puts the kernel somewhere else
};

}  // namespace jitagent::symbols
