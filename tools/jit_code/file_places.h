// Where a file that a recorded process wrote may be by now.
#pragma once

#include <string>
#include <vector>

#include "tools/process/process_model.h"

namespace jitagent::jit_code {

struct FilePlaces {
  // The likeliest first. `path` is as the process knew it.
  std::vector<std::string> candidates(const process::Process& process,
                                      const std::string& path) const;

  std::string symfs;
  std::vector<std::string> directories;  // the recording's own, then those the user named
};

}  // namespace jitagent::jit_code
