// The linker sends this program's own calls of these functions here (--wrap).

#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>

#include "tests/unit/opagent/harness.h"

namespace jitagent::test {

long g_allocations_until_failure = -1;
long g_free_disk_bytes = -1;
long g_longest_write = -1;

}  // namespace jitagent::test

using namespace jitagent::test;

namespace {

bool allocation_fails() {
  return g_allocations_until_failure >= 0 && g_allocations_until_failure-- == 0;
}

}  // namespace

extern "C" {

void* __real_malloc(size_t size);
void* __real_reallocarray(void* items, size_t count, size_t size);
long __real_syscall(long number, ...);

void* __wrap_malloc(size_t size) {
  return allocation_fails() ? nullptr : __real_malloc(size);
}

void* __wrap_reallocarray(void* items, size_t count, size_t size) {
  return allocation_fails() ? nullptr : __real_reallocarray(items, count, size);
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e) {
  if (number != SYS_pwritev || (g_free_disk_bytes < 0 && g_longest_write < 0)) {
    return __real_syscall(number, a, b, c, d, e);
  }
  if (g_free_disk_bytes == 0) {
    errno = ENOSPC;
    return -1;
  }
  iovec part = *reinterpret_cast<const iovec*>(b);
  // As a size, a negative limit is no limit.
  part.iov_len = std::min(
      {part.iov_len, static_cast<size_t>(g_free_disk_bytes), static_cast<size_t>(g_longest_write)});
  const long written = __real_syscall(number, a, &part, 1L, d, e);
  if (g_free_disk_bytes > 0 && written > 0) g_free_disk_bytes -= written;
  return written;
}
}
