#include "tools/record/environment.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace jitagent::record {

std::string find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           access(path.c_str(), X_OK) == 0;
  };
  if (contains(name, "/")) return is_program(name) ? name : "";
  const char* search_path = getenv("PATH");
  for (std::string path : split(search_path != nullptr ? search_path : "/usr/bin:/bin", ":")) {
    if (is_program(path.append("/").append(name))) return path;
  }
  return "";
}

Environment::Environment(const Strings& assignments) {
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) continue;
    values_.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
}

Environment Environment::current() {
  Strings assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  return Environment(assignments);
}

std::string Environment::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

Strings Environment::assignments() const {
  Strings assignments;
  for (const auto& [name, value] : values_) assignments.emplace_back(name + "=").append(value);
  return assignments;
}

}  // namespace jitagent::record
