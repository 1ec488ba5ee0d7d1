#include "tools/record/recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/base/proc.h"
#include "tools/record/kernel.h"
#include "tools/record/perf.h"

namespace jitagent::record {
namespace {

// Off the round numbers, so that samples do not keep step with the program's timers.
constexpr uint32_t kFramePointerFrequency = 999;
constexpr uint32_t kUnwindFrequency = 199;  // each sample carries the stack

class OwnRecorder : public Recorder {
 public:
  OwnRecorder(sampler::Event event, bool verbose) : event_(std::move(event)), verbose_(verbose) {}

  void start(sampler::Plan plan, const std::string& output) override {
    if (verbose_) {
      print_note(
          fmt::format("sampling {} at {} Hz into {}", event_.name, plan.frequency_hz, output));
    }
    plan.event = event_;
    sampler_.emplace(std::move(plan), output);
  }

  bool has_ended() override { return sampler_->has_failed(); }

  std::optional<Error> stop() override {
    try {
      sampler_->finish();
      return std::nullopt;
    } catch (const Error& error) {
      return Error(fmt::format("sampling stopped early, so the profile is short: {}", error.what()),
                   error.cure());
    }
  }

  bool samples_kernel() const override { return event_.in_kernel_code; }
  sampler::Sampler* sampler() override { return sampler_ ? &*sampler_ : nullptr; }

 private:
  sampler::Event event_;
  bool verbose_;
  std::optional<sampler::Sampler> sampler_;
};

}  // namespace

std::unique_ptr<Recorder> make_recorder(const Settings& settings, const SignalWatch& signals) {
  const Sampling sampling = probe_sampling();
  if (!settings.perf.empty() || !settings.perf_arguments.empty()) {
    return std::make_unique<Perf>(settings, sampling, signals);
  }
  if (sampling.error_number != 0) {
    // perf may have been given capabilities that we lack.
    if (find_program("perf").empty() || settings.wall) throw explain_refusal(sampling);
    return std::make_unique<Perf>(settings, sampling, signals);
  }
  auto event =
      sampler::parse_event(settings.event.empty() ? default_event(sampling) : settings.event);
  // Each kind of core has its own hardware events, which perf knows.
  if (!event || (event->type == PERF_TYPE_HARDWARE && sampling.mixed_cores)) {
    if (find_program("perf").empty()) {
      throw Error(fmt::format("the event '{}' needs perf, which is not on PATH", settings.event),
                  fmt::format("Use -e cpu-clock, which does not.\n{}", kHowToGetPerf));
    }
    return std::make_unique<Perf>(settings, sampling, signals);
  }
  if (event->in_kernel_code && !sampling.kernel_code) {
    // A thread is switched and moved only while it is in the kernel.
    const bool only_in_kernel = !event->in_user_code || event->name == "context-switches" ||
                                event->name == "cpu-migrations";
    if (only_in_kernel) {
      throw Error(
          fmt::format("{} happens in the kernel, which this user may not sample", event->name),
          "Run jitagent as root, or allow it: sudo sysctl kernel.perf_event_paranoid=1");
    }
    event = sampler::parse_event(event->name.substr(0, event->name.find(':')) + ":u");
  }
  return std::make_unique<OwnRecorder>(event.value(), settings.verbose);
}

uint32_t frequency_for(const Settings& settings, Stacks stacks) {
  const uint32_t wanted = settings.frequency.value_or(
      stacks == Stacks::kUnwind ? kUnwindFrequency : kFramePointerFrequency);
  const int64_t limit = kernel_setting("perf_event_max_sample_rate").value_or(100'000);
  if (wanted > limit && wanted != UINT32_MAX) {
    print_warning(
        fmt::format("the kernel allows only {} samples a second", limit),
        fmt::format("For more: sudo sysctl kernel.perf_event_max_sample_rate={}", wanted));
  }
  return std::min<int64_t>(wanted, limit);
}

}  // namespace jitagent::record
