// Turns the runtime's notifications into functions and unloads in the dump.
#pragma once

#include <cstdint>
#include <vector>

#include "agent/clr/module.h"
#include "agent/clr/names.h"
#include "agent/clr/precompiled_queue.h"
#include "agent/clr/reported_versions.h"
#include "agent/clr/runtime.h"
#include "agent/clr/source_lines.h"
#include "agent/common/recorder.h"

namespace jitagent::clr {

// Thread-safe. No lock of ours is held during a call into the runtime.
class Reporter {
 public:
  Reporter(const Runtime& runtime, agent::Recorder& recorder, const agent::Options& options);

  void compiled(FunctionId function, ReJitId rejit);
  void compiled_dynamic(FunctionId function);
  void found_precompiled(FunctionId function);
  void loaded(ModuleId module);
  void unloading(FunctionId dynamic_function);
  void unloading(ModuleId module);

  // Writes what is still waiting for its address.
  void finish() { precompiled_.finish(); }

 private:
  struct Version {
    ReJitId rejit;
    uintptr_t start;
    std::vector<CodeExtent> extents;
    bool listed;  // it came from the runtime's list, which can also be asked for its IL map
    bool precompiled = false;
  };
  struct Versions {
    std::vector<Version> unreported;
    size_t unreadable = 0;
  };

  Versions find_versions(FunctionId function, ReJitId rejit,
                         const std::vector<uintptr_t>& starts) const;
  void report_compiled(FunctionId function, ReJitId rejit, decltype(describe_function)* describe);
  bool try_report(const PrecompiledFunction& function);
  void write(FunctionId function, const FunctionDescription& description, const Version& version,
             uint64_t start_time_ns);
  SourceLines find_lines(FunctionId function, const FunctionDescription& description,
                         const Version& version) const;

  const Runtime runtime_;
  agent::Recorder& recorder_;
  const bool lines_;
  Modules modules_;
  ReportedVersions live_code_;
  PrecompiledQueue precompiled_;  // last, since its thread uses the others
};

}  // namespace jitagent::clr
