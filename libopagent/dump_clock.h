// Turns CLOCK_MONOTONIC times into the timestamps that a dump's readers expect.
#pragma once

#include <cstdint>

namespace jitagent::opagent {

uint64_t monotonic_ns();

class DumpClock {
 public:
  enum class Kind { kMonotonic, kCpuCounter, kWallSeconds };

#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__)
  static constexpr bool kHasCpuCounter = true;
#else
  static constexpr bool kHasCpuCounter = false;
#endif

  explicit DumpClock(Kind kind);

  Kind kind() const {
    return kind_;
  }

  // perf's samples carry the host's time, from which a time namespace's differs. Call this for each
  // new process, since a child can be born into another namespace.
  void find_time_namespace();

  // The timestamp of a moment between this clock's creation and now.
  uint64_t stamp(uint64_t time_ns) const {
    return kind_ == Kind::kMonotonic ? time_ns - namespace_offset_ns_ : convert(time_ns);
  }

 private:
  uint64_t convert(uint64_t time_ns) const;

  Kind kind_;
  int64_t namespace_offset_ns_ = 0;
  uint64_t origin_ns_;
  uint64_t origin_ticks_;
};

}  // namespace jitagent::opagent
