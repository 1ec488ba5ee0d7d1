// What is at an address, in a process, at a time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "tools/attribute/load.h"
#include "tools/jit_code/dump_finder.h"
#include "tools/jit_code/perf_map.h"
#include "tools/process/mapped_files.h"

namespace jitagent::attribute {

// Why an address has no name.
enum class Problem : uint8_t {
  kNone,
  kNoDump,
  kDumpMissing,
  kNotInDump,
  kBeforeDump,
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
inline constexpr size_t kProblemCount = 14;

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
    kJit,        // has process, dump and residence; for kDumpEnded and kAmbiguous no residence
    kPerfMap,    // has process, perf_map and symbol
    kNative,     // has mapping and image; elf_addr and symbol if they are known
    kKernel,     // has mapping and symbol if they are known
    kAnonymous,  // has mapping
    kElsewhere,  // the problem says where
  };

  Kind kind = Kind::kElsewhere;
  Problem problem = Problem::kNone;
  Doubt doubt = Doubt::kNone;
  // The writer of the dump or map, which for inherited code is an ancestor.
  const process::Process* process = nullptr;
  const jit_code::ProcessDumps* dumps = nullptr;  // that process's, or else the sampled one's
  jit_code::TimedDump* dump = nullptr;
  const jit_code::Residence* residence = nullptr;
  const jit_code::PerfMap* perf_map = nullptr;
  const events::Mapping* mapping = nullptr;
  symbols::NativeImage* image = nullptr;
  std::optional<uint64_t> elf_addr{};
  std::optional<symbols::Symbol> symbol{};
};

// Opens dumps and binaries when an address first needs them. Pointers in a Location live as long as
// the locator and the model.
class Locator {
 public:
  // `end_ns` is the time of the recording's last sample.
  Locator(const process::ProcessModel& model, const events::Description& recording, uint64_t end_ns,
          const LoadOptions& options);

  // An address that will be asked about.
  struct Preview {
    const process::Process* process;
    uint64_t address;
    uint64_t time_ns;
  };
  // Reads the dumps and the binaries that these need, side by side.
  void open_ahead(std::span<const Preview> previews);

  Location locate(const process::Process& process, events::CpuMode mode, uint64_t address,
                  uint64_t time_ns, process::Validity& validity);

  const jit_code::ProcessDumps& dumps_of(const process::Process& process);
  const runtimes::Runtime& runtime_of(const process::Process& process) {
    return *dumps_of(process).runtime;
  }

  // By process index, for the processes that were asked about.
  const std::map<uint32_t, jit_code::ProcessDumps>& dumps() const { return dumps_; }
  const std::map<uint32_t, jit_code::PerfMapSearch>& perf_maps() const { return perf_maps_; }
  const process::MappedFiles& files() const { return files_; }
  const symbols::KernelIdentity& kernel() const { return files_.kernel(); }

 private:
  struct JitMatch {
    jit_code::CodeMatch code;
    const process::Process* process = nullptr;
    jit_code::TimedDump* dump = nullptr;
    Problem otherwise = Problem::kNoDump;
  };

  Location locate_user(const process::Process& process, uint64_t address, uint64_t time_ns,
                       process::Validity& validity);
  Location locate_kernel(uint64_t address, uint64_t time_ns, process::Validity& validity);
  JitMatch match_jit(const process::Process& process, uint64_t address, uint64_t time_ns,
                     process::Validity& validity);
  Location in_jit(const JitMatch& match) const;
  Location in_file(const events::Mapping& mapping, uint64_t address);
  std::optional<Location> in_perf_map(const process::Process& process, uint64_t address);

  const process::ProcessModel& model_;
  const events::Description& recording_;
  const bool stale_names_;
  jit_code::FilePlaces places_;
  jit_code::DumpFinder finder_;
  process::MappedFiles files_;
  std::map<uint32_t, jit_code::ProcessDumps> dumps_;
  std::map<uint32_t, jit_code::PerfMapSearch> perf_maps_;
};

}  // namespace jitagent::attribute
