// What is at an address, in a process, at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "tools/attribute/dump_finder.h"
#include "tools/symbols/kernel.h"
#include "tools/symbols/native_image.h"

namespace jitagent::attribute {

// Why an address has no name.
enum class Problem : uint8_t {
  kNone,
  kNoDump,
  kDumpMissing,
  kNotInDump,
  kDumpEnded,
  kAmbiguous,
  kFileMissing,
  kFileDiffers,
  kNoSymbol,
  kNoKernelSymbols,
  kUnmapped,
  kHypervisor,
  kGuest,
};
inline constexpr size_t kProblemCount = 13;

// Why the name of an address may be another owner's.
enum class Doubt : uint8_t {
  kNone,
  kLate,
  kTornDump,
  kReusedInMap,
};
inline constexpr size_t kDoubtCount = 4;

struct Location {
  enum class Kind : uint8_t {
    kJit,        // has process, dump and body; for kDumpEnded and kAmbiguous no body
    kPerfMap,    // has process, perf_map and symbol
    kNative,     // has mapping and image; elf_addr and symbol if they are known
    kKernel,     // has mapping and symbol if they are known
    kAnonymous,  // has mapping
    kElsewhere,  // the problem says where
  };

  Kind kind = Kind::kElsewhere;
  Problem problem = Problem::kNone;
  Doubt doubt = Doubt::kNone;
  const Process* process = nullptr;  // that wrote the dump or map: an ancestor for inherited code
  JitDump* dump = nullptr;
  const Residence* body = nullptr;
  const PerfMap* perf_map = nullptr;
  const Mapping* mapping = nullptr;
  symbols::NativeImage* image = nullptr;
  std::optional<uint64_t> elf_addr;
  std::optional<symbols::Symbol> symbol;
};

struct LocatorOptions {
  DumpPlaces places;
  std::string kallsyms;
  bool stale_names = false;
};

// Opens dumps and binaries when an address first needs them. Pointers in a Location live as long as
// the locator and the model.
class Locator {
 public:
  Locator(const ProcessModel& model, const perf_data::Metadata& metadata, uint64_t end_ns,
          LocatorOptions options);

  Location locate(const Process& process, perf_data::CpuMode mode, uint64_t address,
                  uint64_t time_ns, Validity& validity);

  const ProcessDumps& dumps_of(const Process& process);
  // By process index, for the processes that were asked about.
  const std::map<uint32_t, ProcessDumps>& dumps() const { return dumps_; }
  const symbols::KernelIdentity& kernel() const { return kernel_; }

 private:
  struct JitMatch {
    CodeMatch code;
    const Process* process = nullptr;
    JitDump* dump = nullptr;
    Problem otherwise = Problem::kNoDump;
  };

  Location locate_user(const Process& process, uint64_t address, uint64_t time_ns,
                       Validity& validity);
  Location locate_kernel(uint64_t address, uint64_t time_ns, Validity& validity);
  JitMatch match_jit(const Process& process, uint64_t address, uint64_t time_ns,
                     Validity& validity);
  Location in_jit(const JitMatch& match) const;
  Location in_file(const Mapping& mapping, uint64_t address);
  std::optional<Location> in_perf_map(const Process& process, uint64_t address);
  symbols::NativeImage& image_of(const Mapping& mapping);

  const ProcessModel& model_;
  const perf_data::Metadata& metadata_;
  LocatorOptions options_;
  DumpFinder finder_;
  symbols::KernelIdentity kernel_;
  symbols::SearchOptions search_;
  std::optional<symbols::KernelSymbols> kernel_symbols_;
  std::map<uint32_t, ProcessDumps> dumps_;
  std::map<uint32_t, std::optional<PerfMap>> perf_maps_;
  std::map<std::string, symbols::NativeImage> images_;
  std::unordered_map<const Mapping*, symbols::NativeImage*> image_by_mapping_;
};

inline constexpr std::string_view kKernelName = "[kernel.kallsyms]";

}  // namespace jitagent::attribute
