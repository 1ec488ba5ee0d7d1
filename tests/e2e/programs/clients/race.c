/*
 * Threads race code and lines, each sending the lines of another's functions. The process then
 * runs them all and kills itself. Function N has lines 10N + 1 and 10N + 2 of sourceN.c.
 * It is also valid C++. With EARLIER_CALLS it uses libopagent.h, else opagent.h.
 */
#include <pthread.h>
#include <signal.h>

#ifdef EARLIER_CALLS
#include <libopagent.h>
#else
#include <opagent.h>
#endif

#include "spin.h"

enum { kThreads = 4, kEach = 8, kFunctions = kThreads * kEach };

static op_agent_t g_agent;
static char* g_code;
static pthread_barrier_t g_round;

static void send_code(size_t n) {
  char name[32];
  snprintf(name, sizeof name, "function%zu", n);
  char const* code = g_code + n * kSlotSize;
#ifdef EARLIER_CALLS
  check(op_write_native_code(g_agent, name, code, kSpinSize) == 0);
#else
  check(op_write_native_code(g_agent, name, (uintptr_t)code, code, kSpinSize) == 0);
#endif
}

static void send_lines(size_t n) {
  char file[32];
  snprintf(file, sizeof file, "source%zu.c", n);
  char const* code = g_code + n * kSlotSize;
  struct debug_line_info const lines[] = {
      {(uintptr_t)code + kSecondLoop, (unsigned)(10 * n + 2), file},
      {(uintptr_t)code, (unsigned)(10 * n + 1), file}};
  check(op_write_debug_line_info(g_agent, code, 2, lines) == 0);
}

static void* compile(void* argument) {
  size_t const thread = (size_t)argument;
  for (size_t round = 0; round <= kEach; ++round) {
    if (round < kEach) send_code(round * kThreads + thread);
    if (round > 0) send_lines((round - 1) * kThreads + (thread + 1) % kThreads);
    pthread_barrier_wait(&g_round);
  }
  return NULL;
}

int main(void) {
  g_agent = op_open_agent();
  check(g_agent != NULL);
  g_code = make_spins(kFunctions);
  pthread_barrier_init(&g_round, NULL, kThreads);
  pthread_t threads[kThreads];
  for (size_t i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, compile, (void*)i);
  for (size_t i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  for (size_t n = 0; n < kFunctions; ++n) spin(g_code + n * kSlotSize, 15);

  check(op_unload_native_code(g_agent, (uintptr_t)g_code) == 0);
#ifdef EARLIER_CALLS
  check(op_unload_native_code(g_agent, g_code + kSlotSize) == 0);
  check(op_write_native_code(g_agent, "released_form", 4096, NULL, 0) == 0);
#endif
  return raise(SIGKILL);
}
