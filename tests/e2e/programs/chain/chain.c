/* Chain's native method. It also paces the run, since a branch in Java would deoptimize there. */
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Enough for the rarest method to reach its last tier. */
#ifndef WARM_UP_CALLS
#define WARM_UP_CALLS 150000
#endif

enum { CALLS_PER_CLOCK_READ = 4096 };

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Says `word`, and returns the number of CPU seconds to go on for. Without one the process ends. */
static double pause_at(char const* word) {
  char answer[32];
  printf("\n%s\n", word);
  fflush(stdout);
  if (fgets(answer, sizeof answer, stdin) == NULL) _exit(0);
  return strtod(answer, NULL);
}

JNIEXPORT jlong JNICALL Java_Chain_callNative(JNIEnv* env, jclass chain, jlong x) {
  static jmethodID callback;
  static long calls;
  static double deadline;
  if (callback == NULL) callback = (*env)->GetStaticMethodID(env, chain, "c1Callback", "(J)J");
  if (++calls >= WARM_UP_CALLS && calls % CALLS_PER_CLOCK_READ == 0 && cpu_seconds() > deadline) {
    double const seconds = pause_at(deadline == 0 ? "warm" : "done");
    deadline = cpu_seconds() + seconds;
  }
  return (*env)->CallStaticLongMethod(env, chain, callback, x) + 1;
}
