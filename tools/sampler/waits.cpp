#include "tools/sampler/waits.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <random>

#include "tools/base/files.h"
#include "tools/events/records.h"

namespace jitagent::sampler {
namespace {

constexpr uint64_t kSecondNs = 1'000'000'000;
constexpr uint64_t kShortestIntervalNs = 10'000'000;
// With many threads the looks grow rarer, so that they take at most this part of a CPU.
constexpr uint64_t kTimePerWork = 50;
// Likewise, the stacks of long waits are written more seldom.
constexpr uint64_t kThreadsWrittenPerSecond = 100;

uint64_t own_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kSecondNs + time.tv_nsec;
}

}  // namespace

NamedEvent waiting_event(uint32_t frequency_hz) {
  const Event event{std::string(events::kWaitingEventName), PERF_TYPE_SOFTWARE,
                    PERF_COUNT_SW_TASK_CLOCK, true, false};
  perf_event_attr attributes = make_attributes(event, frequency_hz, /*for_unwinding=*/true);
  attributes.freq = 0;
  attributes.sample_period = kSecondNs / frequency_hz;
  attributes.sample_regs_user = WatchedThread::kRegisters;
  return {event.name, attributes};
}

void require_readable_stacks(pid_t pid) {
  if (!read_text_file(fmt::format("/proc/{}/schedstat", pid))) {
    throw Error("--wall needs /proc/PID/schedstat, which this kernel lacks",
                "Use a kernel that was built with CONFIG_SCHED_INFO.");
  }
  if (read_text_file(fmt::format("/proc/{}/syscall", pid))) return;
  throw Error(fmt::format("--wall may not read the stacks of process {}", pid),
              "It takes the right to ptrace, though nothing is attached. Run jitagent as root, or "
              "in a container with --cap-add SYS_PTRACE, or allow it for your own processes: sudo "
              "sysctl kernel.yama.ptrace_scope=0");
}

WaitSampler::WaitSampler(Sampler& sampler, uint32_t frequency_hz)
    : sampler_(sampler), period_ns_(kSecondNs / frequency_hz), thread_([this] { run(); }) {}

WaitSampler::~WaitSampler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  woken_.notify_one();
  thread_.join();
}

void WaitSampler::flush() {
  const std::lock_guard lock(mutex_);
  look_at_all(/*write_all=*/true);
}

void WaitSampler::run() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  // Uneven intervals cannot keep step with the program's timers.
  std::minstd_rand random(monotonic_ns());
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const uint64_t before_ns = own_cpu_ns();
    look_at_all(/*write_all=*/false);
    const uint64_t mean_ns =
        std::max({kShortestIntervalNs, period_ns_, kTimePerWork * (own_cpu_ns() - before_ns)});
    const std::chrono::nanoseconds pause(
        std::uniform_int_distribution<uint64_t>(mean_ns / 2, mean_ns + mean_ns / 2)(random));
    woken_.wait_for(lock, pause, [&] { return stopping_; });
  }
}

void WaitSampler::look_at_all(bool write_all) {
  const uint64_t now_ns = monotonic_ns();
  const uint64_t longest_ns = kSecondNs * (1 + threads_.size() / kThreadsWrittenPerSecond);
  std::string records;
  const WatchedThread::Look look{now_ns,      now_ns - std::exchange(last_look_ns_, now_ns),
                                 period_ns_,  write_all ? 0 : longest_ns,
                                 stack_ends_, records};
  for (const pid_t pid : sampler_.pids()) {
    for (const std::string& name : list_directory(fmt::format("/proc/{}/task", pid))) {
      const auto tid = static_cast<pid_t>(leading_number(name).value_or(pid));
      threads_.try_emplace({pid, tid}, pid, tid);
    }
  }
  for (auto thread = threads_.begin(); thread != threads_.end();) {
    thread = thread->second.look(look) ? std::next(thread) : threads_.erase(thread);
  }
  stack_ends_.end_round();
  sampler_.add(records);
}

}  // namespace jitagent::sampler
