/* Unpacked's native method. */
#include <jni.h>
#include <time.h>

static long long cpu_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

JNIEXPORT void JNICALL Java_Unpacked_burn(JNIEnv* env, jclass unpacked, jlong milliseconds) {
  (void)env;
  (void)unpacked;
  long long const end = cpu_milliseconds() + milliseconds;
  while (cpu_milliseconds() < end) {
    for (int i = 0; i < 500000; i++) __asm__ volatile("");
  }
}
