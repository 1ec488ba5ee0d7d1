/*
 * A stand-in for JVMs that cannot be had here: stand_in_jvm AGENT OPTIONS VM_NAME [SEED].
 * It loads the agent and reports one compiled method as OpenJ9 does, with a table of its own as
 * compile_info and no address map. With a seed it passes no compile_info, and loads a class. Linked
 * with -rdynamic it also exports HotSpot's tables for debuggers, with random nonsense in them.
 */
#include <dlfcn.h>
#include <jvmti.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char const* vm_name;
static jvmtiEventCallbacks callbacks;
static struct jvmtiInterface_1_ jvmti_functions;
static jvmtiEnv jvmti = &jvmti_functions;

/* What every pointer of the stand-in leads to: more such pointers, small numbers and wild ones. */
static uintptr_t maze[4096];

struct entry {
  char const* type;
  char const* name;
  uint64_t is_static;
  uint64_t number;
  void const* address;
};

/* clang-format off */
static struct entry fields[] = {
    {"java_lang_Class", "_klass_offset", 1}, {"AbstractInterpreter", "_code", 1}, {"Klass", "_name"},
    {"InstanceKlass", "_methods"}, {"Array<Klass*>", "_length"}, {"Array<Method*>", "_data"},
    {"Method", "_constMethod"}, {"Method", "_access_flags"}, {"ConstMethod", "_constMethod_size"},
    {"ConstMethod", "_constants"}, {"ConstMethod", "_flags"}, {"ConstMethod", "_code_size"},
    {"ConstMethod", "_name_index"}, {"ConstMethod", "_signature_index"}, {"Symbol", "_length"},
    {"Symbol", "_body"}, {"CodeBlob", "_name"}, {"CodeBlob", "_code_offset"}, {"nmethod", "_comp_level"},
    {"nmethod", "_entry_bci"}, {"StubQueue", "_stub_buffer"}, {"StubQueue", "_queue_begin"},
    {"StubQueue", "_queue_end"}, {"InterpreterCodelet", "_size"}, {"InterpreterCodelet", "_description"},
    {NULL}};
static struct entry numbers[] = {{"ConstMethod", NULL, 0, 256}, {"ConstantPool", NULL, 0, 64},
                                 {"ConstMethod::_has_linenumber_table", NULL, 0, 1}, {NULL}};
void const *gHotSpotVMStructs = fields, *gHotSpotVMTypes = numbers, *gHotSpotVMIntConstants = numbers;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct entry),
    gHotSpotVMTypeEntryArrayStride = sizeof(struct entry),
    gHotSpotVMIntConstantEntryArrayStride = sizeof(struct entry),
    gHotSpotVMStructEntryFieldNameOffset = offsetof(struct entry, name),
    gHotSpotVMStructEntryIsStaticOffset = offsetof(struct entry, is_static),
    gHotSpotVMStructEntryOffsetOffset = offsetof(struct entry, number),
    gHotSpotVMStructEntryAddressOffset = offsetof(struct entry, address),
    gHotSpotVMTypeEntrySizeOffset = offsetof(struct entry, number),
    gHotSpotVMIntConstantEntryValueOffset = offsetof(struct entry, number);
/* clang-format on */

static void make_nonsense(unsigned seed) {
  srand(seed);
  size_t const count = sizeof maze / sizeof *maze;
  for (size_t i = 0; i < count; ++i) {
    int const kind = rand() % 4;
    maze[i] =
        kind < 2 ? (uintptr_t)&maze[rand() % count] : (uintptr_t)rand() >> (kind == 2 ? 24 : 0);
  }
  for (struct entry* field = fields; field->type != NULL; ++field) {
    field->number = (uint64_t)(rand() % 30) * 8;
    field->address = &maze[rand() % count];
  }
  if (seed % 8 == 0) gHotSpotVMStructs = (void const*)8;
  if (seed % 8 == 1) gHotSpotVMStructs = maze;
  if (seed % 8 == 2) gHotSpotVMStructEntryArrayStride = (uint64_t)rand() << 20;
}

static jvmtiError JNICALL no_information(jvmtiEnv* env, void* of, void* result) {
  return JVMTI_ERROR_ABSENT_INFORMATION;
}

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
  *(void**)&jvmti_functions.GetSourceFileName = (void*)(uintptr_t)no_information;
  *(void**)&jvmti_functions.GetLineNumberTable = (void*)(uintptr_t)no_information;
  int const has_seed = argc > 4;
  if (has_seed) make_nonsense((unsigned)atoi(argv[4]));
  struct JNIInvokeInterface_ const vm_functions = {.GetEnv = get_env};
  JavaVM vm = &vm_functions;

  jint (*on_load)(JavaVM*, char*, void*);
  *(void**)&on_load = dlsym(dlopen(argv[1], RTLD_NOW), "Agent_OnLoad");
  if (on_load(&vm, argv[2], NULL) != JNI_OK) return 1;

  static unsigned char const code[] = {0x55, 0x5d, 0xc3};
  unsigned char own_table[64];
  memset(own_table, 0x41, sizeof own_table);
  callbacks.VMInit(&jvmti, NULL, NULL);
  callbacks.CompiledMethodLoad(&jvmti, (jmethodID)&vm_name, sizeof code, code, 0, NULL,
                               has_seed ? NULL : own_table);
  for (int i = 0; has_seed && i < 500; ++i)
    callbacks.ClassPrepare(&jvmti, NULL, NULL, (jclass)&maze[i]);
  callbacks.VMDeath(&jvmti, NULL);
  puts("done");
  return 0;
}
