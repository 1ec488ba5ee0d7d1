// Samples processes through perf_event_open, into files that perf itself can read.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tools/base/error.h"
#include "tools/sampler/event.h"
#include "tools/sampler/existing.h"
#include "tools/sampler/kernel_events.h"
#include "tools/sampler/piece.h"
#include "tools/sampler/stack_ends.h"

namespace jitagent::sampler {

struct Plan {
  Event event;
  uint32_t frequency_hz = 0;
  bool for_unwinding = false;
  std::vector<pid_t> pids;      // whatever they start is sampled too
  bool starts_at_exec = false;  // they are about to execute the program to be sampled
  Strings command_line{};       // for the file's header
  Substitutes substitutes{};
  // Of another source, whose records come through Sampler::add. Their ids follow kFirstEventId, and
  // their attributes come from make_attributes.
  std::vector<NamedEvent> added_events{};
};

// A thread of its own moves records from the kernel to the current piece, so that the caller is
// free to do slow work. Any thread may call the methods. Failures are Errors.
class Sampler {
 public:
  // Returns once samples are being taken.
  Sampler(Plan plan, const std::string& first_piece);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  // Finishes the current piece and begins another. No sample falls between them, and each can be
  // read alone.
  void next_piece(const std::string& path);
  // Adds whole records to the current piece.
  void add(std::string_view records);
  // The processes that are being sampled.
  std::vector<pid_t> pids();

  // Sampling stops by itself when the piece cannot be written.
  bool has_failed() const { return has_failed_; }
  // Stops sampling and finishes the piece, which is readable even if this throws.
  void finish();

 private:
  void begin_piece(const std::string& path, bool describe_processes);
  void run();
  void stop_thread();
  void drain();
  void take(std::string_view record);
  void take_sample(std::string_view record);
  void flush();

  const Plan plan_;
  const NamedEvent event_;
  KernelEvents kernel_;
  FileDescriptor stop_signal_;
  std::atomic<bool> has_failed_ = false;

  std::mutex mutex_;  // for all below, and for reading kernel_
  std::optional<Piece> piece_;
  std::optional<Error> failure_;
  std::string pending_;  // records that are not in the piece yet
  std::set<pid_t> pids_;
  StackEnds stack_ends_;
  uint64_t reported_lost_ = 0;

  std::thread thread_;
};

}  // namespace jitagent::sampler
