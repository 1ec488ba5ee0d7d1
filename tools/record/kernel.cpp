#include "tools/record/kernel.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include <cerrno>

#include "tools/base/files.h"
#include "tools/base/proc.h"
#include "tools/sampler/event.h"

namespace jitagent::record {
namespace {

std::string own_status(std::string_view name) {
  return status_field(read_text_file("/proc/self/status").value_or(""), name);
}

FileDescriptor open_event(uint32_t type, uint64_t config, bool kernel_code) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = type;
  attr.config = config;
  attr.sample_period = 1'000'000'000;
  attr.exclude_kernel = kernel_code ? 0 : 1;
  attr.exclude_hv = 1;
  return sampler::open_event(attr, 0, -1);
}

// With two kinds of core, "cycles" is two events.
bool has_mixed_cores() {
  const std::string devices = "/sys/bus/event_source/devices/";
  int kinds = 0;
  for (const std::string& name : list_directory(devices)) {
    if (access((devices + name).append("/cpus").c_str(), F_OK) == 0) ++kinds;
  }
  return kinds > 1;
}

// Some hypervisors offer a counter that never moves.
bool cycles_count() {
  const FileDescriptor event = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);
  uint64_t count = 0;
  return event && read(event.get(), &count, sizeof count) > 0 && count > 0;
}

}  // namespace

Sampling probe_sampling() {
  const FileDescriptor user = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false);
  if (!user) return {.error_number = errno};
  const FileDescriptor kernel = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);
  const bool mixed = has_mixed_cores();
  return {.kernel_code = static_cast<bool>(kernel),
          .cycles = !mixed && cycles_count(),
          .mixed_cores = mixed};
}

std::string default_event(const Sampling& sampling) {
  return std::string(sampling.cycles ? "cycles" : "cpu-clock") + (sampling.kernel_code ? "" : ":u");
}

Error explain_refusal(int error_number, std::optional<int64_t> paranoid, bool under_seccomp) {
  constexpr const char* kContainerCure =
      "In a container, start it with: --cap-add PERFMON (or --cap-add SYS_ADMIN)";
  if (!paranoid) {
    return Error("this kernel has no perf events",
                 "Use a kernel built with CONFIG_PERF_EVENTS; gVisor and WSL 1 lack them.");
  }
  if (*paranoid > 2) {
    return Error(
        fmt::format("the kernel forbids sampling: kernel.perf_event_paranoid is {}", *paranoid),
        fmt::format("Allow it: sudo sysctl kernel.perf_event_paranoid=2\n"
                    "Keep that after a reboot: echo kernel.perf_event_paranoid=2 | "
                    "sudo tee /etc/sysctl.d/60-perf.conf\n{}",
                    under_seccomp ? kContainerCure : ""));
  }
  if (under_seccomp) {
    return Error(
        "a seccomp filter forbids perf_event_open",
        fmt::format("{}\nIn a systemd unit, set: SystemCallFilter=@debug", kContainerCure));
  }
  return Error::from_errno(error_number, "the kernel refuses perf_event_open",
                           "Look for an SELinux or AppArmor denial in the system's log.");
}

Error explain_refusal(const Sampling& sampling) {
  return explain_refusal(sampling.error_number, kernel_setting("perf_event_paranoid"),
                         own_status("Seccomp") == "2");
}

uint64_t lockable_pages(uint64_t wanted_pages) {
  if (mask_has_bit(own_status("CapEff"), CAP_IPC_LOCK)) return wanted_pages;
  // What exceeds perf's allowance per CPU counts against RLIMIT_MEMLOCK. One page is the header.
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  const uint64_t bytes = kernel_setting("perf_event_mlock_kb").value_or(0) * 1024 +
                         limit.rlim_cur / sysconf(_SC_NPROCESSORS_ONLN) / 2;
  while (wanted_pages > 1 && (wanted_pages + 1) * getpagesize() > bytes) wanted_pages /= 2;
  return wanted_pages;
}

}  // namespace jitagent::record
