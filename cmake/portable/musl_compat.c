// Lets a library that was linked against glibc load on musl too. These stand in for functions
// that glibc's headers and GCC's runtime call, and that musl lacks or defines differently.

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#define HIDDEN __attribute__((visibility("hidden")))

typedef void (*ForkHandler)(void);

extern void* __dso_handle;
extern int __xpg_strerror_r(int error, char* text, size_t size);
extern int __register_atfork(ForkHandler, ForkHandler, ForkHandler, void*) __attribute__((weak));

// glibc has this in a static library, as a call of __register_atfork. musl exports it.
HIDDEN int pthread_atfork(ForkHandler prepare, ForkHandler parent, ForkHandler child) {
  if (__register_atfork) return __register_atfork(prepare, parent, child, __dso_handle);
  __typeof__(pthread_atfork)* exported = dlsym(RTLD_DEFAULT, "pthread_atfork");
  return exported ? exported(prepare, parent, child) : ENOMEM;
}

// Unless this exists, libstdc++ takes the process for single-threaded and locks no std::mutex.
HIDDEN int __pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

// libstdc++ takes the result for a pointer, as glibc's is. musl's function of this name returns an
// int.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
HIDDEN char* strerror_r(int error, char* text, size_t size) {
  if (size > 0) text[0] = '\0';
  __xpg_strerror_r(error, text, size);
  return text;
}

// On aarch64, libgcc asks through this whether the processor has atomic instructions.
HIDDEN unsigned long __getauxval(unsigned long type) {
  return getauxval(type);
}
