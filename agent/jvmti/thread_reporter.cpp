#include "agent/jvmti/thread_reporter.h"

#include <span>
#include <string>

#include "agent/jvmti/hotspot/vm_memory.h"
#include "agent/jvmti/java_names.h"
#include "agent/jvmti/jvmti_result.h"

namespace jitagent::jvmti {
namespace {

// A server that starts a thread per request must not fill the dump with their names.
constexpr uint64_t kMostNames = 500'000;

// Thread.eetop holds the JavaThread's address. It is looked up in Thread itself, which is the class
// below Object, without FindClass, which may run a class loader.
jfieldID find_eetop(JNIEnv* jni, jthread thread) {
  jclass type = jni->GetObjectClass(thread);
  for (jclass base = jni->GetSuperclass(type); base != nullptr;) {
    jclass above = jni->GetSuperclass(base);
    if (above == nullptr) break;
    jni->DeleteLocalRef(type);
    type = base;
    base = above;
  }
  jfieldID eetop = jni->GetFieldID(type, "eetop", "J");
  if (eetop == nullptr) jni->ExceptionClear();
  return eetop;
}

}  // namespace

void ThreadReporter::report_current(jvmtiEnv* jvmti, jthread thread) {
  if (recorder_.has_room() && ++name_count_ <= kMostNames) write_name(jvmti, thread, 0);
}

void ThreadReporter::report_all(jvmtiEnv* jvmti, JNIEnv* jni, const hotspot::ThreadFields& fields) {
  constexpr jint kSpareReferences = 8;
  if (!recorder_.has_room()) return;
  const LocalFrame all_threads(jni, 1);
  JvmtiResult<jthread> threads(jvmti);
  jint count = 0;
  if (!all_threads || !threads.keep_if(jvmti->GetAllThreads(&count, threads.out())) || count == 0) {
    return;
  }
  // -Xcheck:jni compares the number of references with the capacity that was asked for.
  if (jni->EnsureLocalCapacity(count + kSpareReferences) != 0) return jni->ExceptionClear();
  jfieldID eetop = find_eetop(jni, threads.get()[0]);
  if (eetop == nullptr) return;

  hotspot::VmMemory memory;
  for (jthread thread : std::span(threads.get(), count)) {
    const LocalFrame one_thread(jni, kSpareReferences);
    const jlong java_thread = one_thread ? jni->GetLongField(thread, eetop) : 0;
    if (java_thread == 0) continue;
    const uintptr_t os_thread = memory.read<uintptr_t>(java_thread + fields.os_thread).value_or(0);
    const int32_t tid = memory.read<int32_t>(os_thread + fields.thread_id).value_or(0);
    // A thread that ends clears the field before its structures are freed.
    if (tid > 0 && jni->GetLongField(thread, eetop) == java_thread) write_name(jvmti, thread, tid);
  }
}

void ThreadReporter::write_name(jvmtiEnv* jvmti, jthread thread, uint32_t tid) {
  jvmtiThreadInfo info{};
  if (jvmti->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
  JvmtiResult<char> owned(jvmti);
  *owned.out() = info.name;
  const std::string name = for_dump(info.name != nullptr ? info.name : "");
  // The launcher gives the main thread this name once main() has returned.
  if (!name.empty() && name != "DestroyJavaVM") recorder_.write_thread_name(tid, name.c_str());
}

}  // namespace jitagent::jvmti
