// What is recorded: a command that we start, or processes that are running already.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "tools/record/child.h"
#include "tools/record/settings.h"
#include "tools/record/target.h"
#include "tools/record/work_dir.h"
#include "tools/sampler/sampler.h"

namespace jitagent::record {

struct RecordResult {
  bool exists = true;    // false when the command could not be executed
  bool is_whole = true;  // false when sampling or the agent failed, which has been reported
  int exit_status = 0;   // the command's, as a shell gives it
};

// What a subject may use for as long as it lives.
struct Surroundings {
  const Settings& settings;
  const WorkDir& work;
  SignalWatch& signals;
};

class Subject {
 public:
  virtual ~Subject() = default;

  // The plan's processes, its way of getting stacks, and what goes with them.
  virtual sampler::Plan plan() = 0;
  // Sampling has begun.
  virtual void begin() = 0;
  // Is called at least twice a second. Returns false once there is nothing left to sample.
  virtual bool keep_watch() = 0;
  // Then it is called ten times a second.
  virtual bool needs_close_watch() const { return false; }
  // The current piece is about to end, and the one before it is no longer needed. `pids` are those
  // that are being sampled.
  virtual void before_next_piece(const std::vector<pid_t>& pids) = 0;
  // Returns whether the signal ends the recording.
  virtual bool on_signal(const SignalWatch::Signal& signal) = 0;
  // Sampling has ended. `by_perf`: the recording names the dumps where they were written.
  virtual RecordResult end(bool by_perf) = 0;
};

// Both throw an Error, having left everything as it was, when a recording would be in vain.
// The command runs on our own streams, with the agents in its environment.
std::unique_ptr<Subject> prepare_command(const Strings& command, const Surroundings& around);
// The agent is started in each JVM where it is not recording, and stopped at the end.
std::unique_ptr<Subject> prepare_processes(const std::vector<Target>& targets,
                                           const Surroundings& around);

}  // namespace jitagent::record
