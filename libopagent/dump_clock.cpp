#include "libopagent/dump_clock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <ctime>

namespace jitagent::opagent {
namespace {

constexpr uint64_t kNsPerSecond = 1'000'000'000;

uint64_t read_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * kNsPerSecond + static_cast<uint64_t>(now.tv_nsec);
}

uint64_t read_cpu_counter() {
  uint64_t ticks = 0;
#if defined(__x86_64__) || defined(__i386__)
  ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
  return ticks;
}

// /proc shows only the offsets for future children. They are this process's own unless it has
// called unshare, and without time namespaces neither link exists.
bool children_share_time_namespace() {
  char own[64] = "";
  char childrens[64] = "";
  return readlink("/proc/self/ns/time", own, sizeof own - 1) > 0 &&
         readlink("/proc/self/ns/time_for_children", childrens, sizeof childrens - 1) > 0 &&
         strcmp(own, childrens) == 0;
}

}  // namespace

uint64_t monotonic_ns() {
  return read_ns(CLOCK_MONOTONIC);
}

DumpClock::DumpClock(Kind kind)
    : kind_(kind),
      origin_ns_(monotonic_ns()),
      origin_ticks_(kind == Kind::kCpuCounter ? read_cpu_counter() : 0) {}

void DumpClock::find_time_namespace() {
  if (kind_ != Kind::kMonotonic || !children_share_time_namespace()) return;
  const int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  char text[256] = "";
  const bool was_read = read(fd, text, sizeof text - 1) > 0;
  close(fd);
  // The first line is the monotonic clock's: its name or number, seconds and nanoseconds.
  char* field = was_read ? strchr(text, ' ') : nullptr;
  if (field == nullptr) return;
  const int64_t seconds = strtoll(field, &field, 10);
  namespace_offset_ns_ = seconds * static_cast<int64_t>(kNsPerSecond) + strtoll(field, nullptr, 10);
}

uint64_t DumpClock::convert(uint64_t time_ns) const {
  const uint64_t now_ns = monotonic_ns();
  const uint64_t age_ns = now_ns - time_ns;
  if (kind_ == Kind::kWallSeconds) return (read_ns(CLOCK_REALTIME) - age_ns) / kNsPerSecond;

  // The counter's rate is whatever it has been since the origin.
  const uint64_t now_ticks = read_cpu_counter();
  if (time_ns <= origin_ns_) return origin_ticks_;
  const double ticks_per_ns =
      static_cast<double>(now_ticks - origin_ticks_) / static_cast<double>(now_ns - origin_ns_);
  return now_ticks - static_cast<uint64_t>(static_cast<double>(age_ns) * ticks_per_ns);
}

}  // namespace jitagent::opagent
