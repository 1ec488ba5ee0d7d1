#include "libopagent/process.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "libopagent/dump_clock.h"

namespace jitagent::opagent {
namespace {

pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_once_t g_once = PTHREAD_ONCE_INIT;
ProcessIdentity g_identity;

// The kernel zeroes this in every child, also one from _Fork or clone, which run no fork handlers.
// Null where the kernel cannot: then every call asks for the pid.
bool* g_same_process = nullptr;

void become_new_process() {
  g_identity = {static_cast<uint32_t>(getpid()), g_identity.generation + 1, monotonic_ns()};
  if (g_same_process != nullptr) *g_same_process = true;
}

void lock() {
  pthread_mutex_lock(&g_mutex);
}

void unlock() {
  pthread_mutex_unlock(&g_mutex);
}

void initialize() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page != MAP_FAILED && madvise(page, 1, MADV_WIPEONFORK) == 0) {
    g_same_process = static_cast<bool*>(page);
  }
  become_new_process();
  pthread_atfork(lock, unlock, [] {
    become_new_process();
    unlock();
  });
}

}  // namespace

ProcessLock::ProcessLock() {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  pthread_once(&g_once, initialize);
  lock();
  const bool same = g_same_process != nullptr ? *g_same_process
                                              : g_identity.pid == static_cast<uint32_t>(getpid());
  if (!same) become_new_process();
}

ProcessLock::~ProcessLock() {
  unlock();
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
