// One recording, from the first sample to the last.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/record/cpu_meter.h"
#include "tools/record/recorder.h"
#include "tools/record/subject.h"
#include "tools/record/symbol_reader.h"
#include "tools/sampler/waits.h"

namespace jitagent::record {

// While it lives, signals that would end us are held back. However it ends, agents that it started
// in running processes are stopped.
class Session {
 public:
  // Records `targets`, or else `command`, into work.perf_data(). Returns once samples are being
  // taken. The targets, the directory and the reader must outlive the session.
  Session(const Strings& command, const std::vector<Target>& targets, Settings settings,
          const WorkDir& work, SymbolReader& symbols);

  // Returns true at that time on now_seconds()'s clock. Returns false, sooner, once the recording
  // is over: the duration has passed, a signal ended it, the processes have gone or sampling
  // failed.
  bool run_until(std::optional<double> time = {});

  // Finishes the current file, which can then be loaded, and goes on in `path` without a gap.
  // Throws an Error when perf is recording.
  void next_piece(const std::string& path);
  // Null when perf is recording.
  sampler::Sampler* sampler() { return recorder_->sampler(); }

  // Stops sampling and finishes the current file. Waits for a command to end.
  RecordResult finish();

 private:
  double watch_seconds() const;
  void note_cpu_time();

  Settings settings_;
  SymbolReader& symbols_;
  SignalWatch signals_;
  std::unique_ptr<Subject> subject_;
  std::unique_ptr<Recorder> recorder_;
  std::optional<sampler::WaitSampler> waits_;
  std::vector<pid_t> pids_;
  std::optional<CpuMeter> meter_;
  std::string piece_;
  double piece_start_ = 0;
  std::optional<double> deadline_;
  bool is_interrupted_ = false;
};

}  // namespace jitagent::record
