#include "agent/jvmti/session.h"

#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <memory>

#include "agent/common/messages.h"
#include "agent/common/recorder.h"
#include "agent/common/unicode.h"
#include "agent/jvmti/code_reporter.h"
#include "agent/jvmti/method_describer.h"
#include "agent/jvmti/vm_identity.h"

namespace jitagent::jvmti {
namespace {

// No event that runs on application threads: ClassLoad, for one, makes starting a virtual thread
// ten times slower.
constexpr jvmtiEvent kEvents[] = {
    JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
    JVMTI_EVENT_COMPILED_METHOD_UNLOAD, JVMTI_EVENT_COMPILED_METHOD_LOAD};

// Never destroyed: events arrive after VMDeath and after Agent_OnUnload (JDK-8355631).
struct Session {
  agent::Recorder recorder;
  CodeReporter reporter{recorder};
  jvmtiEnv* jvmti = nullptr;
  VmIdentity vm;  // set with `jvmti`, before any event
  std::atomic<bool> with_lines = true;
  std::atomic<uint64_t> unload_count = 0;
  std::atomic<uint64_t> last_pause_ns = 0;  // 0: unknown
  std::atomic<pthread_t> replaying_thread{};
  // Taken for the length of an event. A second event at the same time makes its own, so no lock is
  // held while the JVM is queried.
  std::atomic<MethodNames*> idle_names = nullptr;

  Arrival arrival() const {
    if (replaying_thread == pthread_self()) return Arrival::kReplayed;
    return vm.jdk_version >= 13 ? Arrival::kLive : Arrival::kLiveOrAnothersReplay;
  }
};

std::atomic<Session*> g_session = nullptr;

void JNICALL on_method_load(jvmtiEnv* jvmti, jmethodID method, jint code_size, const void* code,
                            jint map_length, const jvmtiAddrLocationMap* map,
                            const void* compile_info) {
  Session& session = *g_session;
  session.recorder.guard([&] {
    if (code_size <= 0 || !session.recorder.accepts_function() ||
        (session.arrival() == Arrival::kReplayed &&
         session.reporter.has_method(method, reinterpret_cast<uintptr_t>(code), code_size))) {
      return;
    }
    const size_t map_size = map != nullptr && map_length > 0 ? map_length : 0;
    const MethodLoad load{
        method, code, static_cast<uint32_t>(code_size), {map, map_size}, compile_info};
    std::unique_ptr<MethodNames> names(session.idle_names.exchange(nullptr));
    if (!names) names = std::make_unique<MethodNames>();
    MethodDescriber describer(jvmti, load, session.with_lines);
    if (const auto function = describer.describe(*names, session.unload_count)) {
      session.reporter.report_method(method, *function, session.arrival());
    }
    names.reset(session.idle_names.exchange(names.release()));
  });
}

void JNICALL on_method_unload(jvmtiEnv* /*jvmti*/, jmethodID method, const void* code) {
  Session& session = *g_session;
  ++session.unload_count;
  session.recorder.guard([&] {
    session.reporter.report_unload(method, reinterpret_cast<uintptr_t>(code),
                                   session.last_pause_ns);
  });
}

// An unload event can come after the addresses' next owner has begun to run:
//   old code runs .. pause finds it dead .. new code runs .. unload event .. load event
// The pause is reported on time, so it stands for the old code's end.
void JNICALL on_collector_pause(jvmtiEnv* /*jvmti*/) {
  g_session.load()->last_pause_ns = agent::monotonic_ns();
}

void JNICALL on_stub(jvmtiEnv* /*jvmti*/, const char* name, const void* code, jint size) {
  Session& session = *g_session;
  session.recorder.guard([&] {
    if (size <= 0 || !session.recorder.accepts_function()) return;
    std::string text;
    agent::append_modified_utf8(text, name != nullptr && *name != '\0' ? name : "[unnamed stub]");
    session.reporter.report_stub(text, code, size, session.arrival());
  });
}

// Has the JVM report the code that exists already.
void replay(Session& session) {
  session.replaying_thread = pthread_self();
  session.jvmti->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  session.jvmti->GenerateEvents(JVMTI_EVENT_COMPILED_METHOD_LOAD);
  session.replaying_thread = {};
}

// Some blobs have no event of their own, nor has code that was compiled early in start-up.
void JNICALL on_vm_init(jvmtiEnv* /*jvmti*/, JNIEnv* /*jni*/, jthread /*thread*/) {
  replay(*g_session);
}

// JDK 25 makes some vtable and itable stubs without an event. They are never freed, so one last
// replay names their samples all the way back.
void replay_missed_stubs(Session& session) {
  if (!session.recorder.is_open() || !session.vm.is_hotspot || session.vm.jdk_version <= 21) return;
  session.replaying_thread = pthread_self();
  session.jvmti->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  session.replaying_thread = {};
}

void JNICALL on_vm_death(jvmtiEnv* /*jvmti*/, JNIEnv* /*jni*/) {
  replay_missed_stubs(*g_session);
  end_recording();
}

bool connect(JavaVM* vm, Session& session) {
  if (session.jvmti != nullptr) return true;
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) return false;
  session.vm = identify_vm(jvmti);
  session.jvmti = jvmti;
  return true;
}

// Lines, inline stacks and frames are read in HotSpot's own forms. OpenJ9, for one, passes a table
// of its own as compile_info, and following that as HotSpot's would crash it.
agent::Options safe_options(const VmIdentity& vm, agent::Options options) {
  if (vm.is_hotspot) return options;
  if (options.unwind || options.verbose) {
    agent::say(fmt::format(
        "'{}' is not known to be HotSpot, so its code gets names but no lines or unwinding tables",
        vm.name));
  }
  options.lines = options.unwind = false;
  return options;
}

jvmtiError set_callbacks(Session& session) {
  jvmtiCapabilities capabilities{};
  capabilities.can_generate_compiled_method_load_events = 1;
  if (session.vm.is_hotspot) {
    capabilities.can_generate_garbage_collection_events = 1;
    capabilities.can_get_line_numbers = 1;
    capabilities.can_get_source_file_name = 1;
  }
  if (const jvmtiError error = session.jvmti->AddCapabilities(&capabilities)) return error;

  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = on_vm_init;
  callbacks.VMDeath = on_vm_death;
  callbacks.CompiledMethodLoad = on_method_load;
  callbacks.CompiledMethodUnload = on_method_unload;
  callbacks.DynamicCodeGenerated = on_stub;
  callbacks.GarbageCollectionStart = on_collector_pause;
  return session.jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
}

jvmtiError set_events(Session& session, jvmtiEventMode mode) {
  session.last_pause_ns = 0;
  // Before JDK 20 a sweeper frees code, whatever the collector does, and well after it tells us.
  if (session.vm.is_hotspot && session.vm.jdk_version >= 20) {
    session.jvmti->SetEventNotificationMode(mode, JVMTI_EVENT_GARBAGE_COLLECTION_START, nullptr);
  }
  for (const jvmtiEvent event : kEvents) {
    if (const jvmtiError error = session.jvmti->SetEventNotificationMode(mode, event, nullptr)) {
      return error;
    }
  }
  return JVMTI_ERROR_NONE;
}

void stop(Session& session) {
  if (session.jvmti != nullptr) set_events(session, JVMTI_DISABLE);
  session.reporter.stop();
  // No unload is counted from here on, so no cached method can be trusted afterwards.
  ++session.unload_count;
  delete session.idle_names.exchange(nullptr);
}

bool refuse(jvmtiError error) {
  agent::say(fmt::format(
      "this JVM does not report compiled code (JVMTI error {}); use a HotSpot JVM, 8 or later",
      static_cast<int>(error)));
  return false;
}

bool start(JavaVM* vm, Session& session, const agent::Options& wanted, Moment moment) {
  if (!connect(vm, session)) return refuse(JVMTI_ERROR_NOT_AVAILABLE);
  const agent::Options options = safe_options(session.vm, wanted);
  // The dump comes first: a stub can be reported as soon as its event is on.
  if (!session.reporter.start(options)) return false;
  session.with_lines = options.lines;
  jvmtiError error = set_callbacks(session);
  if (error == JVMTI_ERROR_NONE) error = set_events(session, JVMTI_ENABLE);
  if (error != JVMTI_ERROR_NONE) {
    stop(session);
    return refuse(error);
  }
  if (moment == Moment::kAttach) replay(session);
  return true;
}

}  // namespace

// The JVM makes these calls one at a time as a rule, but the management interface can add a thread.
bool apply_options(JavaVM* vm, const agent::Options& options, Moment moment) {
  static std::atomic_flag busy;
  if (busy.test_and_set()) {
    agent::say("another attach is under way; try again");
    return false;
  }
  const auto release = [](std::atomic_flag* flag) { flag->clear(); };
  const std::unique_ptr<std::atomic_flag, decltype(release)> held(&busy, release);

  if (g_session == nullptr) g_session = new Session;
  Session& session = *g_session;
  if (options.stop) {
    replay_missed_stubs(session);
    stop(session);
    return true;
  }
  if (!session.recorder.is_open()) return start(vm, session, options, moment);
  if (options.verbose) agent::say("already recording; to change options, attach with 'stop' first");
  return true;
}

void end_recording() noexcept {
  if (Session* session = g_session) session->recorder.guard([&] { session->reporter.stop(); });
}

}  // namespace jitagent::jvmti
