// The kernel reports only changes. These functions append records for what exists already.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace jitagent::sampler {

// Another path for a file that a process has mapped.
struct Substitute {
  pid_t pid;
  std::string original;  // as the process names it
  std::string path;
};
using Substitutes = std::vector<Substitute>;

// Its threads' names and its executable mappings; with `data_files` also its other mapped files.
// Appends nothing for a process that has gone.
void describe_process(pid_t pid, bool data_files, const Substitutes& substitutes,
                      std::string& records);

// Where the kernel and its modules are.
void describe_kernel(std::string& records);

}  // namespace jitagent::sampler
