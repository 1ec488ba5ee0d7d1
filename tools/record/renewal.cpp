#include "tools/record/renewal.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "tools/base/error.h"
#include "tools/record/agents.h"
#include "tools/record/attach.h"
#include "tools/record/borrowed_dumps.h"

namespace jitagent::record {

uint64_t size_of(const FileDescriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? status.st_size : 0;
}

// Every interval reads the whole dump, so it is renewed long before its cap. Renewing writes all
// live code again, so most of the dump should be dead by then.
bool is_due_for_renewal(uint64_t size, uint64_t first_size, const Settings& settings) {
  constexpr uint64_t kLeastGrowth = uint64_t{32} << 20;
  const uint64_t cap = parse_agent_options(settings.agent_options).max_size;
  const uint64_t room = cap - std::min(cap, first_size);
  return size > first_size + std::min(room / 2, std::max(kLeastGrowth, 2 * first_size));
}

std::string renew_dump(const Target& target, const Settings& settings) {
  try {
    return restart_agent(target, jvm_agent_options(settings.agent_options));
  } catch (const Error& error) {
    if (!target.is_alive()) return "";
    print_warning(fmt::format("cannot renew the dump, so names may end: {}", error.what()),
                  error.cure());
    return "";
  }
}

void DumpDirectoryKeeper::tidy(const std::string& directory, const std::vector<pid_t>& pids,
                               const Settings& settings) {
  // The list of pids lags a little, and the piece in which a dump was last used is read later.
  constexpr int kPiecesOfGrace = 2;
  Strings mapped;
  for (const pid_t pid : pids) {
    try {
      const Target target(pid);
      if (agent_dump(target).starts_with(directory + "/")) renew_if_due(target, settings);
      for (std::string& dump : find_dumps(target.mapped_files())) mapped.push_back(std::move(dump));
    } catch (const Error&) {
      continue;  // it has ended
    }
  }
  std::erase_if(first_sizes_,
                [&](const auto& entry) { return std::ranges::count(mapped, entry.first) == 0; });
  std::map<std::string, int> unused;
  for (const std::string& name : list_directory(directory)) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (std::ranges::any_of(mapped, [&](auto& dump) { return dump.starts_with(path); })) continue;
    unused[name] = pieces_unused_[name] + 1;
    std::error_code ignored;
    if (unused[name] > kPiecesOfGrace) std::filesystem::remove_all(path, ignored);
  }
  pieces_unused_ = std::move(unused);
}

void DumpDirectoryKeeper::renew_if_due(const Target& target, const Settings& settings) {
  const AttachTurn turn(target);
  const std::string path = agent_dump(target);
  const FileDescriptor dump = target.open_mapped(path);
  if (!is_due_for_renewal(size_of(dump), first_sizes_[path], settings) || is_in_use(dump)) return;
  const std::string renewed = renew_dump(target, settings);
  // After a failure, the next try waits until the dump has grown again.
  const std::string& current = renewed.empty() ? path : renewed;
  first_sizes_[current] = size_of(target.open_mapped(current));
}

}  // namespace jitagent::record
