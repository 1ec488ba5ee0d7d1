#include "tools/jit_code/file_places.h"

#include <fmt/core.h>

namespace jitagent::jit_code {

// A file that was moved may have kept some of the directories above it, and the more it kept, the
// surer the match.
std::vector<std::string> FilePlaces::candidates(const process::Process& process,
                                                const std::string& path) const {
  std::vector<std::string> places;
  if (!symfs.empty()) places.push_back(symfs + path);
  if (process.end_ns == process::kNever) {
    places.push_back(fmt::format("/proc/{}/root{}", process.pid, path));
  }
  places.push_back(path);
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    for (const std::string& directory : directories) {
      places.push_back(directory + path.substr(slash));
    }
  }
  return places;
}

}  // namespace jitagent::jit_code
