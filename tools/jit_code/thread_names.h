// The whole names of a process's threads, where its dumps have them. The kernel keeps 15 bytes.
#pragma once

#include <map>
#include <string_view>

#include "tools/jit_code/dump_finder.h"

namespace jitagent::jit_code {

using ThreadNames = std::map<const process::Thread*, std::string_view>;

ThreadNames find_thread_names(const Process& process, const ProcessDumps& found);

}  // namespace jitagent::jit_code
