#include "agent/clr/precompiled_queue.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <utility>

namespace jitagent::clr {
namespace {

constexpr auto kTick = std::chrono::milliseconds(20);

// A P/Invoke is announced too, and never gets an address.
constexpr int kTicksUntilGivingUp = 250;

constexpr time_t kJoinSeconds = 1;

}  // namespace

void PrecompiledQueue::push(PrecompiledFunction function) {
  const std::lock_guard lock(mutex_);
  entries_.push_back({std::move(function), std::this_thread::get_id(), kTicksUntilGivingUp});
  if (stopping_ || std::exchange(ticking_, true)) return;
  if (!thread_) start_thread();
  changed_.notify_one();
}

void PrecompiledQueue::flush_own() {
  std::unique_lock lock(mutex_);
  const auto own = std::find_if(entries_.rbegin(), entries_.rend(), [](const Entry& entry) {
    return entry.pusher == std::this_thread::get_id();
  });
  if (own == entries_.rend()) return;
  Entry entry = std::move(*own);
  entries_.erase(std::next(own).base());
  lock.unlock();

  if (try_report_(entry.function)) return;
  entry.pusher = {};
  lock.lock();
  entries_.push_back(std::move(entry));
  ticking_ = true;
  changed_.notify_one();
}

void PrecompiledQueue::finish() {
  stop_thread();
  retry_all();
}

// If this fails, the next callback or the shutdown does the thread's work.
void PrecompiledQueue::start_thread() {
  const auto main = [](void* queue) -> void* {
    pthread_setname_np(pthread_self(), "jitagent");
    static_cast<PrecompiledQueue*>(queue)->run();
    return nullptr;
  };
  // The host's signals are not for us.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, main, this) == 0) thread_ = thread;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void PrecompiledQueue::stop_thread() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  const std::optional<pthread_t> thread = std::exchange(thread_, std::nullopt);
  changed_.notify_one();
  lock.unlock();
  if (!thread) return;

  // The host's exit must not hang if the thread is stuck in a runtime that is shutting down.
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kJoinSeconds;
  pthread_timedjoin_np(*thread, nullptr, &deadline);
}

void PrecompiledQueue::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return ticking_ || stopping_; });
    if (changed_.wait_for(lock, kTick, [&] { return stopping_; })) return;
    lock.unlock();
    recorder_.guard([&] { retry_all(); });
    lock.lock();
    ticking_ = !entries_.empty();
  }
}

void PrecompiledQueue::retry_all() {
  std::unique_lock lock(mutex_);
  std::vector<Entry> taken = std::exchange(entries_, {});
  lock.unlock();
  for (Entry& entry : taken) {
    if (try_report_(entry.function) || --entry.ticks_left == 0) continue;
    const std::lock_guard relock(mutex_);
    entries_.push_back(std::move(entry));
  }
}

}  // namespace jitagent::clr
