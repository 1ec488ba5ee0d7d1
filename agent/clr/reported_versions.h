// Which versions of functions are in the dump, and what to take out of it at an unload.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "agent/clr/corprof.h"

namespace jitagent::clr {

// Thread-safe. Its size follows the live code, not the history.
class ReportedVersions {
 public:
  bool contains(FunctionId function, uintptr_t version_start) const;

  // False if it was there already: of threads that find the same version, one gets to write it.
  bool add(FunctionId function, uintptr_t version_start);
  void forget_version(uintptr_t version_start);

  // Marks a version as ending with its function, or with any of `modules`.
  void expect_unload(FunctionId function, uintptr_t version_start,
                     std::span<const CodeExtent> extents, std::span<const ModuleId> modules);

  // Both return the starts of the extents that are gone. The runtime will reuse ids and addresses.
  std::vector<uintptr_t> remove(FunctionId function);
  std::vector<uintptr_t> remove(ModuleId module);

 private:
  struct Unloadable {
    std::vector<uintptr_t> version_starts;
    std::vector<uintptr_t> extent_starts;
    std::vector<ModuleId> modules;
  };

  void remove_locked(FunctionId function, std::vector<uintptr_t>& extent_starts);

  mutable std::mutex mutex_;
  std::unordered_map<uintptr_t, FunctionId> versions_;
  std::unordered_map<FunctionId, Unloadable> unloadable_;
  std::unordered_map<ModuleId, std::unordered_set<FunctionId>> dependents_;
};

}  // namespace jitagent::clr
