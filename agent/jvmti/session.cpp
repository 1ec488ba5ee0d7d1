#include "agent/jvmti/session.h"

#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <memory>

#include "agent/common/messages.h"
#include "agent/common/recorder.h"
#include "agent/common/unicode.h"
#include "agent/jvmti/class_reporter.h"
#include "agent/jvmti/code_reporter.h"
#include "agent/jvmti/frames/frame_rules.h"
#include "agent/jvmti/hotspot/header_finder.h"
#include "agent/jvmti/hotspot/interpreter_layout.h"
#include "agent/jvmti/method_describer.h"
#include "agent/jvmti/thread_reporter.h"
#include "agent/jvmti/vm_identity.h"

namespace jitagent::jvmti {
namespace {

constexpr jvmtiEvent kCodeEvents[] = {
    JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
    JVMTI_EVENT_COMPILED_METHOD_UNLOAD, JVMTI_EVENT_COMPILED_METHOD_LOAD};

// Turned on only once the JVM is up: the hook would otherwise cost it its class-data archive.
// ClassPrepare and ThreadEnd can be set per thread, for which a JVM may keep a state for every
// virtual thread. So ThreadEnd, which shows renames, is on only when ClassPrepare is on anyway.
constexpr jvmtiEvent kClassEvents[] = {JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, JVMTI_EVENT_CLASS_PREPARE,
                                       JVMTI_EVENT_THREAD_END};

// Never destroyed: events arrive after VMDeath and after Agent_OnUnload (JDK-8355631).
struct Session {
  agent::Recorder recorder;
  CodeReporter reporter{recorder};
  ThreadReporter threads{recorder};

  // Set once, before any event.
  JavaVM* java_vm = nullptr;
  jvmtiEnv* jvmti = nullptr;
  VmIdentity vm;
  hotspot::VmStructs structs;
  SmapAccess smap_access = SmapAccess::kNone;
  std::optional<hotspot::HeaderFinder> headers;
  std::optional<ClassReporter> classes;

  std::atomic<bool> with_lines = true;
  std::atomic<bool> with_unwinding = false;
  std::atomic<bool> with_interpreted = false;
  std::atomic<uintptr_t> return_barrier = 0;
  std::atomic<uint64_t> unload_count = 0;
  std::atomic<uint64_t> last_pause_ns = 0;  // 0: unknown
  std::atomic<pthread_t> replaying_thread{};
  // Taken for the length of an event. A second event at the same time makes its own, so no lock is
  // held while the JVM is queried.
  std::atomic<MethodNames*> idle_names = nullptr;

  JNIEnv* current_jni() const {
    void* jni = nullptr;
    return java_vm->GetEnv(&jni, JNI_VERSION_1_6) == JNI_OK ? static_cast<JNIEnv*>(jni) : nullptr;
  }

  Arrival arrival() const {
    if (replaying_thread == pthread_self()) return Arrival::kReplayed;
    return vm.jdk_version >= 13 ? Arrival::kLive : Arrival::kLiveOrAnothersReplay;
  }
};

std::atomic<Session*> g_session = nullptr;

void look_for_redefinitions(Session& session) {
  if (!session.classes || !session.classes->awaits_redefinitions()) return;
  if (JNIEnv* jni = session.current_jni()) session.classes->report_redefined(jni);
}

void JNICALL on_method_load(jvmtiEnv* jvmti, jmethodID method, jint code_size, const void* code,
                            jint map_length, const jvmtiAddrLocationMap* map,
                            const void* compile_info) {
  Session& session = *g_session;
  session.recorder.guard([&] {
    if (code_size <= 0 || !session.recorder.accepts_function()) return;
    const auto vma = reinterpret_cast<uintptr_t>(code);
    const hotspot::BodyFacts facts = session.headers
                                         ? session.headers->describe(vma, code_size)
                                         : hotspot::BodyFacts{static_cast<uint32_t>(code_size)};
    if (session.arrival() == Arrival::kReplayed &&
        session.reporter.has_method(method, vma, facts.code_size)) {
      return;
    }
    const size_t map_size = map != nullptr && map_length > 0 ? map_length : 0;
    const MethodLoad load{method, code, facts.code_size, {map, map_size}, compile_info};
    std::unique_ptr<MethodNames> names(session.idle_names.exchange(nullptr));
    if (!names) names = std::make_unique<MethodNames>(session.smap_access);
    MethodDescriber describer(jvmti, load, session.with_lines);
    if (auto function = describer.describe(*names, session.unload_count)) {
      function->tier_name = facts.tier_name;
      function->tier_grade = facts.tier_grade;
      session.reporter.report_method(method, *function, session.arrival());
    }
    names.reset(session.idle_names.exchange(names.release()));
    look_for_redefinitions(session);
  });
}

// From JDK 20 only collectors end code. Before, a sweeper also ends code that has been replaced,
// which may have run since the last pause. There a method's id points to a word that is never
// freed, and that the collector clears when it unloads the class.
bool was_ended_by_collector(const Session& session, jmethodID method) {
  if (session.vm.jdk_version >= 20) return true;
  return hotspot::VmMemory().read<uintptr_t>(reinterpret_cast<uintptr_t>(method)) == 0;
}

void JNICALL on_method_unload(jvmtiEnv* /*jvmti*/, jmethodID method, const void* code) {
  Session& session = *g_session;
  ++session.unload_count;
  session.recorder.guard([&] {
    const bool at_pause = session.last_pause_ns != 0 && was_ended_by_collector(session, method);
    session.reporter.report_unload(method, reinterpret_cast<uintptr_t>(code),
                                   at_pause ? session.last_pause_ns.load() : 0);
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
    if (hotspot::is_return_barrier(text))
      session.return_barrier = reinterpret_cast<uintptr_t>(code);
    session.reporter.report_stub(text, code, size, session.arrival());
  });
}

void JNICALL on_class_prepare(jvmtiEnv* /*jvmti*/, JNIEnv* /*jni*/, jthread /*thread*/,
                              jclass prepared) {
  Session& session = *g_session;
  session.recorder.guard([&] {
    look_for_redefinitions(session);
    if (session.classes) session.classes->report_prepared(prepared);
  });
}

void JNICALL on_class_file(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jclass redefined, jobject /*loader*/,
                           const char* /*name*/, jobject /*domain*/, jint /*size*/,
                           const unsigned char* /*bytes*/, jint* /*new_size*/,
                           unsigned char** /*new_bytes*/) {
  Session& session = *g_session;
  if (redefined == nullptr || !session.classes) return;
  session.recorder.guard([&] { session.classes->expect_redefinition(jni, redefined); });
}

void JNICALL on_thread_start_or_end(jvmtiEnv* jvmti, JNIEnv* /*jni*/, jthread thread) {
  Session& session = *g_session;
  session.recorder.guard([&] { session.threads.report_current(jvmti, thread); });
}

jvmtiError set_events(Session& session, jvmtiEventMode mode, std::span<const jvmtiEvent> events) {
  for (const jvmtiEvent event : events) {
    if (const jvmtiError error = session.jvmti->SetEventNotificationMode(mode, event, nullptr)) {
      return error;
    }
  }
  return JVMTI_ERROR_NONE;
}

void report_threads(Session& session, JNIEnv* jni) {
  if (jni == nullptr || !session.structs.threads) return;
  session.threads.report_all(session.jvmti, jni, *session.structs.threads);
}

bool start_classes(Session& session, JNIEnv* jni, Moment moment) {
  if (jni == nullptr || !session.classes) return false;
  // With the hook on, HotSpot reopens the jar of each class that it takes from an archive, and
  // crashes if a deployment has replaced that jar. There, redefinitions have to go unseen.
  const std::span<const jvmtiEvent> events =
      std::span(kClassEvents)
          .subspan(may_use_application_archive(jni, session.vm.jdk_version) ? 1 : 0);
  static_assert(kClassEvents[0] == JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
  // Only an agent that could retransform classes is told when others do.
  jvmtiCapabilities capabilities{};
  capabilities.can_retransform_classes = 1;
  if (session.jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE ||
      set_events(session, JVMTI_ENABLE, events) != JVMTI_ERROR_NONE) {
    return false;
  }
  // During start-up no class is unloaded, so there the methods are as old as the dump.
  const uint64_t since_ns = moment == Moment::kStartUp ? 1 : agent::monotonic_ns();
  return session.classes->start(jni, session.with_lines, since_ns);
}

// Has the JVM report what exists already. Some blobs have no event of their own, nor has code that
// was compiled early in start-up.
void catch_up(Session& session, JNIEnv* jni, Moment moment) {
  session.replaying_thread = pthread_self();
  session.jvmti->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  session.jvmti->GenerateEvents(JVMTI_EVENT_COMPILED_METHOD_LOAD);
  session.replaying_thread = {};

  session.recorder.guard([&] {
    report_threads(session, jni);
    const bool frames_are_known =
        session.with_unwinding &&
        hotspot::describe_interpreter(session.structs, session.vm.jdk_version,
                                      session.return_barrier, session.recorder);
    if (!session.with_interpreted || (frames_are_known && start_classes(session, jni, moment)))
      return;
    set_events(session, JVMTI_DISABLE, kClassEvents);
    if (jni != nullptr && session.classes) session.classes->stop(jni);
    agent::say(
        "cannot read this JVM's classes, so interpreted methods get no names; "
        "interpreted=off silences this");
  });
}

void JNICALL on_vm_init(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  catch_up(*g_session, jni, Moment::kStartUp);
}

// JDK 25 makes some vtable and itable stubs without an event. They are never freed, so one last
// replay names their samples all the way back.
void replay_missed_stubs(Session& session) {
  if (!session.vm.is_hotspot || session.vm.jdk_version <= 21) return;
  session.replaying_thread = pthread_self();
  session.jvmti->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
  session.replaying_thread = {};
}

// Writes what happened without an event.
void finish(Session& session, JNIEnv* jni) {
  if (!session.recorder.is_open()) return;
  replay_missed_stubs(session);
  session.recorder.guard([&] {
    report_threads(session, jni);
    if (jni != nullptr && session.classes) session.classes->stop(jni);
  });
}

void JNICALL on_vm_death(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  finish(*g_session, jni);
  end_recording();
}

bool connect(JavaVM* vm, Session& session) {
  if (session.jvmti != nullptr) return true;
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) return false;
  session.java_vm = vm;
  session.vm = identify_vm(jvmti);
  if (session.vm.is_hotspot) {
    session.smap_access = get_smap_access(jvmti);
    session.structs = hotspot::read_vm_structs(reinterpret_cast<const void*>(vm->functions->GetEnv),
                                               session.vm.jdk_version);
  }
  if (const auto& fields = session.structs.nmethods) {
    session.headers.emplace(*fields, session.vm.version.find("jvmci") != std::string::npos);
  }
  if (const auto& fields = session.structs.classes) {
    session.classes.emplace(
        ClassReporter::Vm{jvmti, *fields, session.vm.jdk_version, session.smap_access},
        session.recorder);
  }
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
  callbacks.ClassPrepare = on_class_prepare;
  callbacks.ClassFileLoadHook = on_class_file;
  callbacks.ThreadStart = callbacks.ThreadEnd = on_thread_start_or_end;
  return session.jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
}

jvmtiError set_usual_events(Session& session, jvmtiEventMode mode) {
  session.last_pause_ns = 0;
  if (session.vm.is_hotspot) {
    session.jvmti->SetEventNotificationMode(mode, JVMTI_EVENT_GARBAGE_COLLECTION_START, nullptr);
  }
  session.jvmti->SetEventNotificationMode(mode, JVMTI_EVENT_THREAD_START, nullptr);
  return set_events(session, mode, kCodeEvents);
}

void stop(Session& session) {
  if (session.jvmti != nullptr) {
    set_usual_events(session, JVMTI_DISABLE);
    set_events(session, JVMTI_DISABLE, kClassEvents);
  }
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
  session.with_unwinding = options.unwind && frames::kSupported;
  session.with_interpreted = session.with_unwinding && options.interpreted;
  session.threads.start();
  jvmtiError error = set_callbacks(session);
  if (error == JVMTI_ERROR_NONE) error = set_usual_events(session, JVMTI_ENABLE);
  if (error != JVMTI_ERROR_NONE) {
    stop(session);
    return refuse(error);
  }
  session.recorder.describe_vm(session.vm.is_hotspot ? OP_VM_HOTSPOT : OP_VM_OTHER_JVM,
                               session.vm.name.c_str(), session.vm.version.c_str(),
                               moment == Moment::kAttach ? agent::monotonic_ns() : 0);
  if (moment == Moment::kAttach) catch_up(session, session.current_jni(), moment);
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
    if (session.jvmti != nullptr) finish(session, session.current_jni());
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
