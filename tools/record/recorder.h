// What takes the samples: our own sampler, or perf for what that cannot do.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/base/error.h"
#include "tools/record/child.h"
#include "tools/record/settings.h"
#include "tools/sampler/sampler.h"

namespace jitagent::record {

class Recorder {
 public:
  virtual ~Recorder() = default;

  // Returns once samples are being taken. The recorder fills in the plan's event.
  virtual void start(sampler::Plan plan, const std::string& output) = 0;
  // Before stop(): it has failed, or seen all its processes end.
  virtual bool has_ended() = 0;
  // Returns once the file is complete, with what went wrong on the way.
  virtual std::optional<Error> stop() = 0;
  // As far as is known, after start().
  virtual bool samples_kernel() const = 0;
  // Null for perf, and before start().
  virtual sampler::Sampler* sampler() { return nullptr; }
};

// Throws an Error when it is clear already that nothing can be sampled.
std::unique_ptr<Recorder> make_recorder(const Settings& settings, const SignalWatch& signals);

// What the user asked for, within the kernel's limit, or else what suits the stacks.
uint32_t frequency_for(const Settings& settings, Stacks stacks);

}  // namespace jitagent::record
