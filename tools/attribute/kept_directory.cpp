#include "tools/attribute/kept_directory.h"

#include <unistd.h>

namespace jitagent::attribute {

LoadOptions look_into_kept_directory(LoadOptions options) {
  const std::string directory = options.input;
  const auto take = [&](const char* name, std::string& setting) {
    const std::string path = directory + "/" + name;
    if (access(path.c_str(), F_OK) == 0) setting = path;
  };
  take("perf.data", options.input);
  if (options.input == directory) return options;
  if (options.symfs.empty()) take("files", options.symfs);
  if (options.kallsyms.empty()) take("kallsyms", options.kallsyms);
  return options;
}

}  // namespace jitagent::attribute
