// Eclipse OpenJ9. It keeps Java's frames on a stack of its own, which perf cannot follow.
#include "tools/runtimes/java_names.h"
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {
namespace {

constexpr const char* kOpenJ9Files[] = {"libj9vm*.so"};
constexpr const char* kOpenJ9GcThreads[] = {"GC Worker"};
constexpr const char* kOpenJ9CompilerThreads[] = {"JIT Compilation*"};
constexpr const char* kOpenJ9TuningFlags[] = {"-X*", "-agentpath:*"};

}  // namespace

extern constexpr Runtime kOpenJ9 = {
    .name = "OpenJ9",
    .files = kOpenJ9Files,
    .readable_name = readable_java_name,
    .stable_name = stable_java_name,
    .short_name = short_java_name,
    .gc_threads = kOpenJ9GcThreads,
    .compiler_threads = kOpenJ9CompilerThreads,
    .tuning_flags = kOpenJ9TuningFlags,
    .advice = {.write_dump = "Start the JVM with -agentpath:/path/to/libjitagent.so."},
};

}  // namespace jitagent::runtimes
