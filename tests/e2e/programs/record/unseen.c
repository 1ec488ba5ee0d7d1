/*
 * Uses a second of CPU time, about half of it where samples may miss it: "kernel" in system calls,
 * "threads" on threads that live for less than a millisecond. Prints the seconds that it has used.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noinline)) static void* compute(void* unused) {
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.0007;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (long turns = 200000; turns > 0; --turns) __asm__ volatile("");
  }
  return unused;
}

static void stay_in_kernel(int zeros) {
  static char buffer[1 << 20];
  const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.0007;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end && read(zeros, buffer, sizeof buffer) > 0)
    continue;
}

int main(int argc, char** argv) {
  const int zeros = open("/dev/zero", O_RDONLY);
  while (argc > 1 && seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 1) {
    compute(NULL);
    pthread_t thread;
    if (strcmp(argv[1], "kernel") == 0) {
      stay_in_kernel(zeros);
    } else if (pthread_create(&thread, NULL, compute, NULL) == 0) {
      pthread_join(thread, NULL);
    }
  }
  printf("%f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
  return 0;
}
