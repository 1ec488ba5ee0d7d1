#include "tools/record/symbol_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/symbols/kernel.h"

namespace jitagent::record {
namespace {

void read_largest_binary(pid_t pid, symbols::SymbolCache& cache) {
  const std::vector<MapsEntry> entries =
      parse_maps(read_text_file(fmt::format("/proc/{}/maps", pid)).value_or(""));
  const auto largest = std::ranges::max_element(entries, {}, [](const MapsEntry& entry) {
    return entry.is_executable() && entry.path.starts_with('/') ? entry.end - entry.begin : 0;
  });
  if (largest == entries.end()) return;
  const std::string root = fmt::format("/proc/{}/root", pid);
  const auto file =
      symbols::ElfFile::open(open_regular_file(root + largest->path), largest->path, {root, ""});
  if (file && !file->build_id().empty()) cache.symbols_of(*file);
}

}  // namespace

void SymbolReader::start(const std::vector<pid_t>& pids, bool with_kernel) {
  is_too_late_ = true;
  // Where no thread can be started, this runs in cache(). Any other failure is left to the load,
  // which meets it again and reports it.
  reading_ = std::async([this, pids, with_kernel] {
    for (const pid_t pid : pids) read_largest_binary(pid, cache_);
    if (with_kernel) symbols::running_kernel_code();
  });
}

symbols::SymbolCache& SymbolReader::cache() {
  is_too_late_ = true;
  if (reading_.valid()) reading_.wait();
  cache_.forget_unused();
  return cache_;
}

}  // namespace jitagent::record
