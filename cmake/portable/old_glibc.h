// What our code uses and the headers of glibc 2.17 lack. It is included before every source file.
#pragma once

#include <errno.h>
#include <stdlib.h>

#define MADV_WIPEONFORK 18

static inline void* reallocarray(void* items, size_t count, size_t size) {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) return realloc(items, bytes);
  errno = ENOMEM;
  return NULL;
}
