// The kernel reports only changes. These functions append records for what exists already.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace jitagent::sampler {

// Other paths for mapped files, by pid and by the inode that /proc/PID/maps shows.
using Substitutes = std::map<std::pair<pid_t, uint64_t>, std::string>;

// Its threads' names and its executable mappings; with `data_files` also its other mapped files.
// Appends nothing for a process that has gone.
void describe_process(pid_t pid, bool data_files, const Substitutes& substitutes,
                      std::string& records);

// Where the kernel and its modules are.
void describe_kernel(std::string& records);

}  // namespace jitagent::sampler
