// Keeps the dumps of a recording that stays on from growing without end. A JVM's agent is stopped
// and started again, and its new dump begins with only the code that is alive.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/record/settings.h"
#include "tools/record/target.h"

namespace jitagent::record {

uint64_t size_of(const FileDescriptor& file);
// `first_size` is that of the code which was alive when the dump began.
bool is_due_for_renewal(uint64_t size, uint64_t first_size, const Settings& settings);
// Returns the new dump's path. After a failure it warns, and returns an empty one.
std::string renew_dump(const Target& target, const Settings& settings);

// Looks after the directory in which a command's processes make their dumps.
class DumpDirectoryKeeper {
 public:
  // Call it before each piece ends. Renews dumps, and removes those that no piece needs any more.
  void tidy(const std::string& directory, const std::vector<pid_t>& pids, const Settings& settings);

 private:
  void renew_if_due(const Target& target, const Settings& settings);

  std::map<std::string, uint64_t> first_sizes_;  // by a renewed dump's path
  std::map<std::string, int> pieces_unused_;     // by the name in the directory
};

}  // namespace jitagent::record
