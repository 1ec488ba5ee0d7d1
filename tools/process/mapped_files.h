// The binaries behind a recording's mappings, and its kernel.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "tools/events/description.h"
#include "tools/process/process_model.h"
#include "tools/symbols/kernel.h"
#include "tools/symbols/native_image.h"

namespace jitagent::process {

inline constexpr std::string_view kKernelName = "[kernel.kallsyms]";

// The pid in the name of a file that `perf inject --jit` made: jitted-PID-INDEX.so.
std::optional<int32_t> pid_of_injected_file(std::string_view path);

// Reads each file when it is first asked for, and keeps it.
class MappedFiles {
 public:
  // `end_ns` is the time of the recording's last sample. `cache` may be null.
  MappedFiles(const ProcessModel& model, const events::Description& recording, uint64_t end_ns,
              std::string symfs, std::string kallsyms, symbols::SymbolCache* cache);

  symbols::NativeImage& image_of(const Mapping& mapping);
  const symbols::KernelIdentity& kernel() const { return kernel_; }
  symbols::KernelSymbols& kernel_symbols();
  // The files that the user supplied in vain, since nothing else was found for them either.
  std::vector<std::string> passed_over_below_symfs() const;

 private:
  const events::Description& recording_;
  std::string kallsyms_;
  symbols::KernelIdentity kernel_;
  symbols::SearchOptions search_;
  std::optional<symbols::KernelSymbols> kernel_symbols_;
  std::map<std::string, symbols::NativeImage> images_;
  std::unordered_map<const Mapping*, symbols::NativeImage*> image_by_mapping_;
};

}  // namespace jitagent::process
