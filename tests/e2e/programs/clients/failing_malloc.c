/* For LD_PRELOAD: after the first FAIL_AFTER, every seventh allocation of libjitagent.so fails. */
#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

void* __libc_malloc(size_t size);

void* malloc(size_t size) {
  static atomic_long count;
  struct dl_find_object caller;
  if (_dl_find_object(__builtin_return_address(0), &caller) == 0 &&
      strstr(caller.dlfo_link_map->l_name, "libjitagent.so") != NULL) {
    char const* spared = getenv("FAIL_AFTER");
    long const beyond = ++count - (spared != NULL ? strtol(spared, NULL, 10) : 0);
    if (beyond > 0 && beyond % 7 == 1) return NULL;
  }
  return __libc_malloc(size);
}
