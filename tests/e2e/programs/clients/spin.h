/* Machine code for the C clients: a function that counts its argument down, in two like loops. */
#ifndef SPIN_H
#define SPIN_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined(__x86_64__)
/* Twice: mov rax, rdi; dec rax; jnz. Then ret. */
static char const kSpin[] = "\x48\x89\xf8\x48\xff\xc8\x75\xfb\x48\x89\xf8\x48\xff\xc8\x75\xfb\xc3";
enum { kSecondLoop = 8 };
#elif defined(__aarch64__)
/* Twice: mov x1, x0; subs x1, x1, 1; b.ne. Then ret. */
static char const kSpin[] =
    "\xe1\x03\x00\xaa\x21\x04\x00\xf1\xe1\xff\xff\x54"
    "\xe1\x03\x00\xaa\x21\x04\x00\xf1\xe1\xff\xff\x54\xc0\x03\x5f\xd6";
enum { kSecondLoop = 12 };
#endif
enum { kSpinSize = sizeof kSpin - 1, kSlotSize = 64 };

static inline void check(int succeeded) {
  if (succeeded) return;
  perror("client");
  exit(EXIT_FAILURE);
}

/* Executable memory with a copy of the function in each slot. */
static inline char* make_spins(size_t count) {
  size_t const size = count * kSlotSize;
  char* code = (char*)mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(code != MAP_FAILED);
  for (size_t i = 0; i < count; ++i) memcpy(code + i * kSlotSize, kSpin, kSpinSize);
  __builtin___clear_cache(code, code + size);
  return code;
}

static inline void spin(char const* code, long milliseconds) {
  void (*function)(uint64_t) = NULL;
  memcpy(&function, &code, sizeof function);
  /* Calls of equal length can keep step with the samples, which then all hit one loop. */
  uint64_t jitter = 1;
  for (clock_t const end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) {
    jitter = jitter * 48271 % 2147483647;
    function(100000 + jitter % 200000);
  }
}

#endif
