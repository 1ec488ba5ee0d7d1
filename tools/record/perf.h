// Runs `perf record` on a process that exists already.
#pragma once

#include <optional>
#include <string>

#include "tools/record/child.h"
#include "tools/record/kernel.h"
#include "tools/record/settings.h"

namespace jitagent::record {

// The path of the program of that name, or an Error that says how to install perf.
std::string require_perf(const std::string& name);

class Perf {
 public:
  // Throws an Error when perf is missing or the kernel is going to refuse it.
  Perf(Settings settings, const SignalWatch& signals);
  Perf(const Perf&) = delete;
  Perf& operator=(const Perf&) = delete;
  ~Perf();

  // Returns once samples are being taken of the process and of whatever it starts from now on.
  void start(pid_t pid, Stacks stacks, const std::string& output);
  // perf ends by itself when the process does.
  bool has_ended() { return child_->has_ended(); }
  // Returns once the file is complete, with perf's complaint if it failed on the way.
  std::optional<Error> stop();

 private:
  bool try_start(Strings command);

  Settings settings_;
  const SignalWatch& signals_;
  std::string program_;
  Sampling sampling_;
  std::optional<Transcript> messages_;
  std::optional<Child> child_;
  FileDescriptor lifeline_;
};

// The arguments of `perf record`, each option with its value in one word.
Strings perf_record_arguments(const Settings& settings, const Sampling& sampling, Stacks stacks,
                              pid_t pid);

// Removes the argument that perf complains of, if we can do without it. Returns whether it did.
bool drop_refused_argument(Strings& arguments, std::string_view complaint);

}  // namespace jitagent::record
