// Runs `perf record` on processes that exist already.
#pragma once

#include <optional>
#include <string>

#include "tools/record/child.h"
#include "tools/record/kernel.h"
#include "tools/record/recorder.h"

namespace jitagent::record {

constexpr const char* kHowToGetPerf =
    "Install perf, or name it with --perf.\n"
    "Debian: sudo apt-get install linux-perf\n"
    "Ubuntu: sudo apt-get install linux-tools-$(uname -r)\n"
    "Fedora: sudo dnf install perf";

// The path of the program of that name, or of perf for none. An Error says how to install it.
std::string require_perf(const std::string& name);

class Perf : public Recorder {
 public:
  // Throws an Error when perf is missing.
  Perf(Settings settings, const Sampling& sampling, const SignalWatch& signals);
  Perf(const Perf&) = delete;
  Perf& operator=(const Perf&) = delete;
  ~Perf() override;

  void start(sampler::Plan plan, const std::string& output) override;
  bool has_ended() override { return child_->has_ended(); }
  std::optional<Error> stop() override;
  bool samples_kernel() const override { return sampling_.kernel_code; }

 private:
  bool try_start(Strings command);

  Settings settings_;
  Sampling sampling_;
  const SignalWatch& signals_;
  std::string program_;
  std::optional<Transcript> messages_;
  std::optional<Child> child_;
  FileDescriptor lifeline_;
};

// The arguments of `perf record`, each option with its value in one word.
Strings perf_record_arguments(const Settings& settings, const Sampling& sampling,
                              const sampler::Plan& plan);

// Removes the argument that perf complains of, if we can do without it. Returns whether it did.
bool drop_refused_argument(Strings& arguments, std::string_view complaint);

}  // namespace jitagent::record
