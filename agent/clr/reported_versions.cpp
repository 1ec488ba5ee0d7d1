#include "agent/clr/reported_versions.h"

#include <utility>

namespace jitagent::clr {

bool ReportedVersions::contains(FunctionId function, uintptr_t version_start) const {
  const std::lock_guard lock(mutex_);
  const auto version = versions_.find(version_start);
  return version != versions_.end() && version->second == function;
}

bool ReportedVersions::add(FunctionId function, uintptr_t version_start) {
  const std::lock_guard lock(mutex_);
  return std::exchange(versions_[version_start], function) != function;
}

void ReportedVersions::forget_version(uintptr_t version_start) {
  const std::lock_guard lock(mutex_);
  versions_.erase(version_start);
}

void ReportedVersions::expect_unload(FunctionId function, uintptr_t version_start,
                                     std::span<const CodeExtent> extents,
                                     std::span<const ModuleId> modules) {
  const std::lock_guard lock(mutex_);
  Unloadable& code = unloadable_[function];
  code.version_starts.push_back(version_start);
  for (const CodeExtent& extent : extents) code.extent_starts.push_back(extent.start);
  for (const ModuleId module : modules) {
    if (dependents_[module].insert(function).second) code.modules.push_back(module);
  }
}

std::vector<uintptr_t> ReportedVersions::remove(FunctionId function) {
  std::vector<uintptr_t> extent_starts;
  const std::lock_guard lock(mutex_);
  remove_locked(function, extent_starts);
  return extent_starts;
}

std::vector<uintptr_t> ReportedVersions::remove(ModuleId module) {
  std::vector<uintptr_t> extent_starts;
  const std::lock_guard lock(mutex_);
  if (const auto functions = dependents_.extract(module)) {
    for (const FunctionId function : functions.mapped()) remove_locked(function, extent_starts);
  }
  return extent_starts;
}

void ReportedVersions::remove_locked(FunctionId function, std::vector<uintptr_t>& extent_starts) {
  const auto removed = unloadable_.extract(function);
  if (!removed) return;
  const Unloadable& code = removed.mapped();
  for (const uintptr_t start : code.version_starts) versions_.erase(start);
  for (const ModuleId module : code.modules) {
    if (const auto functions = dependents_.find(module); functions != dependents_.end()) {
      functions->second.erase(function);
    }
  }
  extent_starts.insert(extent_starts.end(), code.extent_starts.begin(), code.extent_starts.end());
}

}  // namespace jitagent::clr
