#include "agent/clr/reporter.h"

#include <cerrno>
#include <utility>

namespace jitagent::clr {

Reporter::Reporter(const Runtime& runtime, agent::Recorder& recorder, const agent::Options& options)
    : runtime_(runtime),
      recorder_(recorder),
      lines_(options.lines),
      modules_(runtime, options.verbose),
      precompiled_(recorder,
                   [this](const PrecompiledFunction& function) { return try_report(function); }) {}

void Reporter::compiled(FunctionId function, ReJitId rejit) {
  report_compiled(function, rejit, describe_function);
}

void Reporter::compiled_dynamic(FunctionId function) {
  report_compiled(function, ReJitId::kOriginal, describe_dynamic_function);
}

void Reporter::found_precompiled(FunctionId function) {
  const uint64_t found_ns = agent::monotonic_ns();
  precompiled_.flush_own();
  if (!recorder_.accepts_function()) return;
  FunctionDescription description = describe_function(runtime_, modules_, function);
  // The runtime uses no precompiled code in collectible assemblies. Should that change, losing the
  // name is better than asking about an id that may be gone.
  if (description.can_unload()) return recorder_.count_lost(ENOTSUP);
  precompiled_.push({function, found_ns, std::move(description)});
}

void Reporter::loaded(ModuleId module) {
  if (lines_) modules_.note_loaded(module);
}

void Reporter::unloading(FunctionId dynamic_function) {
  for (const uintptr_t start : live_code_.remove(dynamic_function)) recorder_.unload(start);
}

void Reporter::unloading(ModuleId module) {
  for (const uintptr_t start : live_code_.remove(module)) recorder_.unload(start);
  modules_.forget(module);
}

// A notification does not say which version is new, and the runtime lists them in no useful order.
Reporter::Versions Reporter::find_versions(FunctionId function, ReJitId rejit,
                                           const std::vector<uintptr_t>& starts) const {
  Versions found;
  for (const uintptr_t start : starts) {
    if (live_code_.contains(function, start)) continue;
    if (std::vector<CodeExtent> extents = runtime_.extents(start); !extents.empty()) {
      found.unreported.push_back({rejit, start, std::move(extents), true});
    } else {
      ++found.unreadable;
    }
  }
  if (!starts.empty()) return found;

  if (std::vector<CodeExtent> first = runtime_.first_version_extents(function, rejit);
      first.empty()) {
    ++found.unreadable;
  } else if (const uintptr_t start = first[0].start; !live_code_.contains(function, start)) {
    found.unreported.push_back({rejit, start, std::move(first), false});
  }
  return found;
}

void Reporter::report_compiled(FunctionId function, ReJitId rejit,
                               decltype(describe_function)* describe) {
  // Other threads may be running the code already.
  const uint64_t compiled_ns = agent::monotonic_ns();
  precompiled_.flush_own();
  if (!recorder_.accepts_function()) return;
  const std::vector<uintptr_t> starts = runtime_.version_starts(function, rejit);
  // An only version is new even if it looks familiar. Its id and address then come from an unload
  // that we missed, because the runtime did not tell us the function's type arguments.
  if (starts.size() == 1) live_code_.forget_version(starts[0]);
  const Versions versions = find_versions(function, rejit, starts);
  if (versions.unreadable != 0) recorder_.count_lost(ENODATA);
  if (versions.unreported.empty()) return;
  const FunctionDescription description = describe(runtime_, modules_, function);
  for (const Version& version : versions.unreported) {
    write(function, description, version, compiled_ns);
  }
}

bool Reporter::try_report(const PrecompiledFunction& function) {
  const std::vector<uintptr_t> starts = runtime_.version_starts(function.id, ReJitId::kOriginal);
  Versions versions = find_versions(function.id, ReJitId::kOriginal, starts);
  for (Version& version : versions.unreported) {
    // The runtime does not say which version is which, but an only one must be the one it found.
    version.precompiled = starts.size() == 1;
    write(function.id, function.description, version, function.found_ns);
  }
  return versions.unreadable == 0;
}

void Reporter::write(FunctionId function, const FunctionDescription& description,
                     const Version& version, uint64_t start_time_ns) {
  const SourceLines source = find_lines(function, description, version);
  if (!live_code_.add(function, version.start)) return;
  if (description.can_unload()) {
    live_code_.expect_unload(function, version.start, version.extents,
                             description.collectible_modules);
  }
  size_t offset = 0;
  for (const CodeExtent& extent : version.extents) {
    const std::vector<debug_line_info> lines = source.in_extent(extent, offset);
    offset += extent.size;
    op_function record{};
    record.size = sizeof record;
    record.name = description.name.c_str();
    record.vma = extent.start;
    record.code = reinterpret_cast<const void*>(extent.start);
    record.code_size = extent.size;
    record.kind = description.is_stub ? OP_CODE_STUB : OP_CODE_COMPILED;
    record.start_time_ns = start_time_ns;
    if (version.precompiled) {
      record.tier_name = "ReadyToRun";
      record.tier_grade = OP_TIER_BASELINE;
    }
    record.lines = lines.data();
    record.line_count = lines.size();
    recorder_.write(record);
  }
}

SourceLines Reporter::find_lines(FunctionId function, const FunctionDescription& description,
                                 const Version& version) const {
  // A ReJIT compiles other IL than the PDB describes.
  if (!lines_ || !description.module || version.rejit != ReJitId::kOriginal) {
    return {};
  }
  const PortablePdb* pdb = description.module->pdb();
  if (pdb == nullptr || !description.module->allows_il_maps(description.token)) return {};
  return {*pdb, description.token,
          version.listed ? runtime_.il_map(version.start)
                         : runtime_.first_version_il_map(function, version.rejit)};
}

}  // namespace jitagent::clr
