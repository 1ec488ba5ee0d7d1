#include "libopagent/process.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "libopagent/dump_clock.h"

namespace jitagent::opagent {
namespace {

pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_once_t g_once = PTHREAD_ONCE_INIT;
std::atomic<bool> g_initialized = false;  // spares calls a cold page of libc
ProcessIdentity g_identity;
std::atomic<bool> g_call_under_way = false;

// A fork does not hold the mutex: the host's own fork handler may be waiting for a thread that is
// about to call us. It holds new calls back instead, and only for so long.
constexpr uint64_t kForkPatienceNs = 250'000'000;
std::atomic<int> g_forks_under_way = 0;
std::atomic<uint64_t> g_fork_deadline_ns = 0;

// The kernel zeroes this in every child, also one from _Fork or clone, which run no fork handlers.
// Null where the kernel cannot: then every call asks for the pid.
bool* g_same_process = nullptr;

bool pid_has_changed() {
  return g_identity.pid != static_cast<uint32_t>(getpid());
}

void become_new_process() {
  g_identity.pid = static_cast<uint32_t>(getpid());
  g_identity.forked_at_ns = monotonic_ns();
  ++g_identity.generation;
  if (g_call_under_way.exchange(false)) g_identity.oldest_intact_generation = g_identity.generation;
  g_mutex = PTHREAD_MUTEX_INITIALIZER;
  g_forks_under_way = 0;
  if (g_same_process != nullptr) *g_same_process = true;
}

void before_fork() {
  pthread_mutex_lock(&g_mutex);
  g_fork_deadline_ns = monotonic_ns() + kForkPatienceNs;
  ++g_forks_under_way;
  pthread_mutex_unlock(&g_mutex);
}

void after_fork_in_child() {
  // An earlier handler of the host's may have called us already.
  if (g_same_process == nullptr || !*g_same_process || pid_has_changed()) become_new_process();
}

void initialize() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page != MAP_FAILED && madvise(page, 1, MADV_WIPEONFORK) == 0) {
    g_same_process = static_cast<bool*>(page);
  }
  become_new_process();
  pthread_atfork(
      before_fork, [] { --g_forks_under_way; }, after_fork_in_child);
  g_initialized.store(true, std::memory_order_release);
}

}  // namespace

ProcessLock::ProcessLock() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  if (!g_initialized.load(std::memory_order_acquire)) pthread_once(&g_once, initialize);
  if (g_same_process != nullptr ? !*g_same_process : pid_has_changed()) become_new_process();
  pthread_mutex_lock(&g_mutex);
  while (g_forks_under_way > 0 && monotonic_ns() < g_fork_deadline_ns) {
    pthread_mutex_unlock(&g_mutex);
    const timespec pause{0, 100'000};
    nanosleep(&pause, nullptr);
    pthread_mutex_lock(&g_mutex);
  }
  g_call_under_way.store(true, std::memory_order_relaxed);
}

ProcessLock::~ProcessLock() {
  g_call_under_way.store(false, std::memory_order_release);
  pthread_mutex_unlock(&g_mutex);
  pthread_setcancelstate(cancel_state_, nullptr);
}

const ProcessIdentity& ProcessLock::identity() const {
  return g_identity;
}

uint32_t current_tid() {
  // The kernel's id for a thread's CPU clock holds the inverted tid. This needs no system call and
  // no thread-local storage, which the loader allocates on first use and aborts if it cannot.
  clockid_t clock = 0;
  if (pthread_getcpuclockid(pthread_self(), &clock) == 0) return ~(clock >> 3);
  return static_cast<uint32_t>(syscall(SYS_gettid));
}

}  // namespace jitagent::opagent
