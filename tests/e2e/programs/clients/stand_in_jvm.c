/*
 * A stand-in for JVMs that cannot be had here: stand_in_jvm AGENT OPTIONS VM_NAME.
 * It loads the agent and reports one compiled method as OpenJ9 does, with a table of its own as
 * compile_info and no address map.
 */
#include <dlfcn.h>
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char const* vm_name;
static jvmtiEventCallbacks callbacks;
static struct jvmtiInterface_1_ jvmti_functions;
static jvmtiEnv jvmti = &jvmti_functions;

static jvmtiError give(char const* text, char** to) {
  if (text == NULL || *text == '\0') return JVMTI_ERROR_NOT_AVAILABLE;
  *to = strdup(text);
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL deallocate(jvmtiEnv* env, unsigned char* memory) {
  free(memory);
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL get_version(jvmtiEnv* env, jint* version) {
  *version = JVMTI_VERSION_INTERFACE_JVMTI | 21 << JVMTI_VERSION_SHIFT_MAJOR;
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL get_property(jvmtiEnv* env, char const* key, char** value) {
  return give(strcmp(key, "java.vm.name") == 0 ? vm_name : NULL, value);
}

static jvmtiError JNICALL add_capabilities(jvmtiEnv* env, jvmtiCapabilities const* wanted) {
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL set_callbacks(jvmtiEnv* env, jvmtiEventCallbacks const* given,
                                        jint size) {
  memcpy(&callbacks, given, size < (jint)sizeof callbacks ? (size_t)size : sizeof callbacks);
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL set_mode(jvmtiEnv* env, jvmtiEventMode mode, jvmtiEvent event,
                                   jthread thread, ...) {
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL generate_events(jvmtiEnv* env, jvmtiEvent event) {
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL get_class(jvmtiEnv* env, jmethodID method, jclass* holder) {
  *holder = (jclass)method;
  return JVMTI_ERROR_NONE;
}

static jvmtiError JNICALL get_signature(jvmtiEnv* env, jclass holder, char** to, char** generic) {
  return give("Lp/C;", to);
}

static jvmtiError JNICALL get_name(jvmtiEnv* env, jmethodID method, char** name, char** descriptor,
                                   char** generic) {
  give("()V", descriptor);
  return give("run", name);
}

static jint JNICALL get_env(JavaVM* vm, void** env, jint version) {
  if ((version & JVMTI_VERSION_MASK_INTERFACE_TYPE) == 0) return JNI_EDETACHED;
  *env = &jvmti;
  return JNI_OK;
}

int main(int argc, char** argv) {
  vm_name = argv[3];
  jvmti_functions.Deallocate = deallocate;
  jvmti_functions.GetVersionNumber = get_version;
  jvmti_functions.GetSystemProperty = get_property;
  jvmti_functions.AddCapabilities = add_capabilities;
  jvmti_functions.SetEventCallbacks = set_callbacks;
  jvmti_functions.SetEventNotificationMode = set_mode;
  jvmti_functions.GenerateEvents = generate_events;
  jvmti_functions.GetMethodDeclaringClass = get_class;
  jvmti_functions.GetClassSignature = get_signature;
  jvmti_functions.GetMethodName = get_name;
  struct JNIInvokeInterface_ const vm_functions = {.GetEnv = get_env};
  JavaVM vm = &vm_functions;

  jint (*on_load)(JavaVM*, char*, void*);
  *(void**)&on_load = dlsym(dlopen(argv[1], RTLD_NOW), "Agent_OnLoad");
  if (on_load(&vm, argv[2], NULL) != JNI_OK) return 1;

  static unsigned char const code[] = {0x55, 0x5d, 0xc3};
  unsigned char own_table[64];
  memset(own_table, 0x41, sizeof own_table);
  callbacks.VMInit(&jvmti, NULL, NULL);
  callbacks.CompiledMethodLoad(&jvmti, (jmethodID)&vm_name, sizeof code, code, 0, NULL, own_table);
  callbacks.VMDeath(&jvmti, NULL);
  puts("done");
  return 0;
}
