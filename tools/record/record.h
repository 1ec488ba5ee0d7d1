// Makes a recording, of a command or of a running process, in a work directory.
#pragma once

#include <optional>
#include <string>

#include "tools/record/settings.h"
#include "tools/record/system.h"
#include "tools/record/target.h"
#include "tools/record/work_dir.h"

namespace jitagent::record {

struct RecordResult {
  bool exists = true;    // false when the command could not be executed
  bool is_whole = true;  // false when perf or the agent failed, which has been reported
  int exit_status = 0;   // the command's, as a shell gives it
};

// Runs the command on our own streams, with the agents in its environment, until it ends.
RecordResult record_command(const Strings& command, const Settings& settings, const WorkDir& work);

// Records until the time is up, a signal comes or the process ends. Starts the agent in a JVM that
// is not writing a dump yet, and stops it afterwards.
RecordResult record_process(const Target& target, const Settings& settings, const WorkDir& work);

}  // namespace jitagent::record
