/* A VM that reports code under a lock which its own fork handler takes, on the smallest stacks. */
#include <fcntl.h>
#include <libopagent.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t g_jit_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t g_locked;
static sem_t g_forking;
static op_agent_t g_agent;

static void before_fork(void) {
  sem_post(&g_forking);
  pthread_mutex_lock(&g_jit_lock);
}

static void after_fork(void) {
  pthread_mutex_unlock(&g_jit_lock);
}

static void* open_agent(void* unused) {
  g_agent = op_open_agent();
  check(op_write_native_code(g_agent, "first", kSpin, kSpinSize) == 0);
  return unused;
}

static void* compile_during_fork(void* unused) {
  pthread_mutex_lock(&g_jit_lock);
  sem_post(&g_locked);
  sem_wait(&g_forking);
  check(op_write_native_code(g_agent, "racing", 0x1000, NULL, 8) == 0);
  pthread_mutex_unlock(&g_jit_lock);
  return unused;
}

static void* fork_and_write(void* unused) {
  sem_wait(&g_locked);
  if (fork() == 0) _exit(op_write_native_code(g_agent, "child", 0x2000, NULL, 8));
  int status = 0;
  check(wait(&status) > 0 && status == 0);
  return unused;
}

static pthread_t start_small(void* (*work)(void*)) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  pthread_t thread;
  check(pthread_create(&thread, &small, work, NULL) == 0);
  return thread;
}

static void* write_to(void* agent) {
  sem_post(&g_locked);
  op_write_native_code(agent, "waiting", 0x1000, NULL, 8);
  return NULL;
}

/* _Fork runs no handlers, and here catches a thread that waits inside the library for a file lock.
 */
static void fork_amid_a_call(void) {
  struct op_agent_options const options = {.size = sizeof options, .format = OP_FORMAT_OPROFILE};
  op_agent_t agent = op_open_agent_with_options(&options);
  char path[PATH_MAX];
  check(op_get_dump_path(agent, path, sizeof path) > 0);
  int const locked = open(path, O_RDONLY);
  check(flock(locked, LOCK_EX) == 0);
  pthread_t writer;
  pthread_create(&writer, NULL, write_to, agent);
  sem_wait(&g_locked);
  usleep(500000);
  if (_Fork() == 0) _exit(op_write_native_code(g_agent, "orphan", 0x2000, NULL, 8));
  int status = 0;
  check(wait(&status) > 0 && status == 0);
  close(locked);
  pthread_join(writer, NULL);
  unlink(path);
}

int main(void) {
  sem_init(&g_locked, 0, 0);
  sem_init(&g_forking, 0, 0);
  /* Registered before the library's handler, so it runs after it. */
  pthread_atfork(before_fork, after_fork, after_fork);
  pthread_join(start_small(open_agent), NULL);
  for (int i = 0; i < 3; ++i) {
    pthread_t const compiler = start_small(compile_during_fork);
    pthread_join(start_small(fork_and_write), NULL);
    pthread_join(compiler, NULL);
  }
  fork_amid_a_call();
  return op_close_agent(g_agent);
}
