// What the kernel lets this user sample.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/base/error.h"

namespace jitagent::record {

// Found by opening events on ourselves.
struct Sampling {
  int error_number = 0;  // why not even user code can be sampled
  bool kernel_code = false;
  bool cycles = false;  // one hardware counter that counts on every core
  bool mixed_cores = false;
};
Sampling probe_sampling();

// What to sample when the user does not say.
std::string default_event(const Sampling& sampling);

// Why perf_event_open failed, and what to change.
Error explain_refusal(int error_number, std::optional<int64_t> paranoid, bool under_seccomp);
Error explain_refusal(const Sampling& sampling);

// The largest buffer per CPU up to `wanted_pages`, a power of two, that perf may lock.
uint64_t lockable_pages(uint64_t wanted_pages);

}  // namespace jitagent::record
