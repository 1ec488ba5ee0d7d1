/*
 * host LIB_DIR: stands in for a JVM on a C library for which the tests have none. It loads the
 * three libraries, and sends the JVM agent events from many threads at once while it forks.
 */
#include <dlfcn.h>
#include <jvmti.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kThreads = 8, kMethodsPerThread = 1000, kCodeSize = 64, kForks = 4 };

static char g_code[kThreads * kMethodsPerThread + 1][kCodeSize];
static jvmtiEventCallbacks g_callbacks;
static struct jvmtiInterface_1_ g_functions;
static jvmtiEnv g_jvmti = &g_functions;

static void check(int succeeded, char const* what) {
  if (succeeded) return;
  fprintf(stderr, "host: %s\n", what);
  exit(EXIT_FAILURE);
}

static jvmtiError succeed(void) {
  return JVMTI_ERROR_NONE;
}

static jvmtiError refuse(void) {
  return JVMTI_ERROR_NOT_AVAILABLE;
}

static jvmtiError get_version(jvmtiEnv* jvmti, jint* version) {
  *version = JVMTI_VERSION_INTERFACE_JVMTI | 21 << JVMTI_VERSION_SHIFT_MAJOR;
  return JVMTI_ERROR_NONE;
}

static jvmtiError set_callbacks(jvmtiEnv* jvmti, jvmtiEventCallbacks const* callbacks, jint size) {
  memcpy(&g_callbacks, callbacks, (size_t)size < sizeof g_callbacks ? size : sizeof g_callbacks);
  return JVMTI_ERROR_NONE;
}

/* A method's id is the address of its code. */
static jvmtiError get_method_name(jvmtiEnv* jvmti, jmethodID method, char** name, char** signature,
                                  char** generic) {
  check(asprintf(name, "m%td", ((char*)method - g_code[0]) / kCodeSize) > 0, "out of memory");
  *signature = strdup("()V");
  return JVMTI_ERROR_NONE;
}

static jvmtiError get_class(jvmtiEnv* jvmti, jmethodID method, jclass* declaring) {
  *declaring = (jclass)g_code;
  return JVMTI_ERROR_NONE;
}

static jvmtiError get_class_signature(jvmtiEnv* jvmti, jclass type, char** signature,
                                      char** generic) {
  *signature = strdup("LHost;");
  return JVMTI_ERROR_NONE;
}

static jvmtiError deallocate(jvmtiEnv* jvmti, unsigned char* memory) {
  free(memory);
  return JVMTI_ERROR_NONE;
}

static jint get_env(JavaVM* vm, void** env, jint version) {
  if ((version & JVMTI_VERSION_MASK_INTERFACE_TYPE) != JVMTI_VERSION_INTERFACE_JVMTI) {
    return JNI_EDETACHED;
  }
  *env = (void*)&g_jvmti;
  return JNI_OK;
}

static void fill_function_table(void) {
  void** slots = (void**)&g_functions;
  for (size_t i = 0; i < sizeof g_functions / sizeof *slots; ++i) slots[i] = refuse;
  g_functions.AddCapabilities = (void*)succeed;
  g_functions.SetEventNotificationMode = (void*)succeed;
  g_functions.GenerateEvents = (void*)succeed;
  g_functions.GetVersionNumber = get_version;
  g_functions.SetEventCallbacks = set_callbacks;
  g_functions.GetMethodName = get_method_name;
  g_functions.GetMethodDeclaringClass = get_class;
  g_functions.GetClassSignature = get_class_signature;
  g_functions.Deallocate = deallocate;
}

static void load_method(char* code) {
  g_callbacks.CompiledMethodLoad(&g_jvmti, (jmethodID)code, kCodeSize, code, 0, NULL, NULL);
}

/* Loads each of its methods, and unloads every second one. */
static void* compile(void* first) {
  char(*code)[kCodeSize] = first;
  for (int i = 0; i < kMethodsPerThread; ++i) {
    load_method(code[i]);
    if (i % 2 != 0) g_callbacks.CompiledMethodUnload(&g_jvmti, (jmethodID)code[i], code[i]);
  }
  return NULL;
}

static void* find(char const* dir, char const* file, char const* symbol) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", dir, file);
  void* library = dlopen(path, RTLD_NOW);
  check(library != NULL, dlerror());
  void* address = dlsym(library, symbol);
  check(address != NULL, symbol);
  return address;
}

/* libopagent gives a child a dump of its own, and must not be locked there. */
static void fork_and_write(char const* dir, void* agent) {
  int (*write_code)(void*, char const*, uintptr_t, void const*, unsigned) =
      find(dir, "libopagent.so.1", "op_write_native_code");
  char const* code = g_code[(size_t)kThreads * kMethodsPerThread];
  if (fork() == 0) _exit(write_code(agent, "child", (uintptr_t)code, code, kCodeSize));
  int status = 0;
  check(wait(&status) > 0 && status == 0, "a child failed");
}

int main(int argc, char** argv) {
  check(argc == 2, "usage: host LIB_DIR");
  find(argv[1], "libjitagent_clr.so", "DllGetClassObject");
  void* (*open_agent)(void) = find(argv[1], "libopagent.so.1", "op_open_agent");
  jint (*on_load)(JavaVM*, char*, void*) = find(argv[1], "libjitagent.so", "Agent_OnLoad");

  fill_function_table();
  struct JNIInvokeInterface_ const invocation = {.GetEnv = get_env};
  JavaVM vm = &invocation;
  check(on_load(&vm, "", NULL) == JNI_OK && g_callbacks.CompiledMethodLoad, "no agent started");
  void* agent = open_agent();
  check(agent != NULL, "libopagent opened no dump");

  pthread_t threads[kThreads];
  for (size_t i = 0; i < kThreads; ++i) {
    check(pthread_create(&threads[i], NULL, compile, g_code[i * kMethodsPerThread]) == 0, "thread");
  }
  for (int i = 0; i < kForks; ++i) fork_and_write(argv[1], agent);
  for (size_t i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  g_callbacks.VMDeath(&g_jvmti, NULL);
  return 0;
}
