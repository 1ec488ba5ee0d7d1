// The JVM of OpenJDK and of most of its distributions.
#include "tools/events/records.h"
#include "tools/runtimes/hotspot/frames.h"
#include "tools/runtimes/hotspot/interpreter_code.h"
#include "tools/runtimes/java_names.h"
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {
namespace {

constexpr const char* kHotSpotFiles[] = {"libjvm.so"};
constexpr const char* kHotSpotInterpreter[] = {"Interpreter"};
constexpr const char* kHotSpotStubs[] = {"StubRoutines*", "vtable stub", "itable stub"};

constexpr const char* kHotSpotCompilerThreads[] = {
    "C[12] CompilerThre*", "C[12] Comp..*", "JVMCI Compiler*", "JVMCI-native Co*",
    "JVMCI C..*",          "JVMCI-n..*",    "Sweeper thread"};

// The VM thread does all the work of the serial collector, and little else.
constexpr const char* kHotSpotGcThreads[] = {
    "VM Thread",        "GC Thread#*",      "GC task thread#*", "ParGC Thread#*",
    "ParGC T..*",       "Gang worker#*",    "CMS Main Thread",  "CMS Thread#*",
    "G1 Main Marker",   "G1 Main Concurr*", "G1 Conc#*",        "G1 Concurrent *",
    "G1 Marker#*",      "G1 Refine*",       "G1 Refi..*",       "G1 Service",
    "G1 Young RemSet*", "G1 StrDedup",      "[XZ]Worker#*",     "ZWorkerYoung#*",
    "ZWorkerOld#*",     "ZWorker..*",       "[XZ]Driver",       "ZDriverM??or",
    "[XZ]Director",     "[XZ]Uncommitter*", "ZUncomm..*",       "[XZ]Unmapper",
    "Shenandoah *",     "ShenandoahC*",     "Shenand..*"};

constexpr const char* kHotSpotTuningFlags[] = {"-X*", "-agentpath:*"};

// From JDK 26, "Signal Dispatcher" reaches the kernel as "Signal ..atcher".
bool is_cut_by_hotspot(std::string_view kernel_name, std::string_view whole_name) {
  constexpr size_t kHead = 7;
  constexpr std::string_view kGap = "..";
  return Runtime::is_prefix_of(kernel_name, whole_name) ||
         (kernel_name.size() == events::kCommLength && whole_name.size() > events::kCommLength &&
          kernel_name.substr(kHead).starts_with(kGap) &&
          whole_name.starts_with(kernel_name.substr(0, kHead)) &&
          whole_name.ends_with(kernel_name.substr(kHead + kGap.size())));
}

}  // namespace

extern constexpr Runtime kHotSpot = {
    .name = "HotSpot",
    .files = kHotSpotFiles,
    .wrote = is_dump_of<jitdump::Vm::Kind::kHotSpot>,
    .interpreter_names = kHotSpotInterpreter,
    .stub_names = kHotSpotStubs,
    .readable_name = readable_java_name,
    .stable_name = stable_java_name,
    .short_name = short_java_name,
    .gc_threads = kHotSpotGcThreads,
    .compiler_threads = kHotSpotCompilerThreads,
    .is_cut_from = is_cut_by_hotspot,
    // Another thread sends the load events, and a busy machine holds it up.
    .late_load_window_ns = 1'000'000'000,
    .best_stacks = StackMode::kUnwind,
    .without_prologue = WithoutPrologue::kNoFramePointer,
    .interpreter_lacks_frame = hotspot_interpreter_lacks_frame,
    .native_code_calls_in = true,
    .open_frames = open_hotspot_frames,
    .tuning_flags = kHotSpotTuningFlags,
    .advice = {.write_dump = "Start the JVM with -agentpath:/path/to/libjitagent.so.",
               .write_dump_under_record =
                   "The agent reaches a JVM through JAVA_TOOL_OPTIONS. If something clears that "
                   "variable, record the running JVM with `jitagent record -p PID`.",
               .keep_frame_pointers = "Start the JVM with -XX:+PreserveFramePointer.",
               .write_unwinding_tables = "Give the agent the option unwind=on."},
};

}  // namespace jitagent::runtimes
