#include "agent/jvmti/method_cache.h"

#include <algorithm>

#include "agent/jvmti/java_names.h"

namespace jitagent::jvmti {
namespace {

// Memory that a JVMTI function allocated.
template <typename T>
class JvmtiResult {
 public:
  explicit JvmtiResult(jvmtiEnv* jvmti) : jvmti_(jvmti) {}
  JvmtiResult(const JvmtiResult&) = delete;
  JvmtiResult& operator=(const JvmtiResult&) = delete;
  ~JvmtiResult() {
    if (value_ != nullptr) jvmti_->Deallocate(reinterpret_cast<unsigned char*>(value_));
  }

  T** out() { return &value_; }
  T* get() const { return value_; }

  // After a failure the pointer is undefined, and must not be freed.
  bool keep_if(jvmtiError result) {
    if (result != JVMTI_ERROR_NONE) value_ = nullptr;
    return value_ != nullptr;
  }

 private:
  jvmtiEnv* jvmti_;
  T* value_ = nullptr;
};

bool starts_earlier(const jvmtiLineNumberEntry& a, const jvmtiLineNumberEntry& b) {
  return a.start_location < b.start_location;
}

bool same_entry(const jvmtiLineNumberEntry& a, const jvmtiLineNumberEntry& b) {
  return a.start_location == b.start_location && a.line_number == b.line_number;
}

}  // namespace

uint32_t Method::line_at(jlocation bytecode_index) const {
  const jvmtiLineNumberEntry wanted{std::max<jlocation>(bytecode_index, 0), 0};
  const auto after = std::upper_bound(lines.begin(), lines.end(), wanted, starts_earlier);
  if (after != lines.begin()) return (after - 1)->line_number;
  return bytecode_index < 0 && !lines.empty() ? lines[0].line_number : 0;
}

void MethodCache::begin_event(jvmtiEnv* jvmti, bool with_lines, uint64_t unload_count) {
  // Until some code is unloaded, every cached method is part of live code. That keeps its class
  // loaded, so its id cannot be reused, and it bounds this cache by the live code.
  if (unload_count != unload_count_ || with_lines != with_lines_) methods_.clear();
  jvmti_ = jvmti;
  with_lines_ = with_lines;
  unload_count_ = unload_count;
  ++event_;
}

Method* MethodCache::find(jmethodID id) {
  if (id == nullptr) return nullptr;
  Method& method = methods_[id];
  if (method.event != event_) {
    // Redefinition keeps the id and the name, but changes the lines and perhaps the file.
    const bool redefined = with_lines_ && refresh_lines(id, method);
    if (redefined) method.name.clear();
    if (method.name.empty()) read_names(id, method);
    method.event = event_;
    method.index = kNoIndex;
  }
  return method.name.empty() ? nullptr : &method;
}

// Returns whether they changed.
bool MethodCache::refresh_lines(jmethodID id, Method& method) const {
  JvmtiResult<jvmtiLineNumberEntry> table(jvmti_);
  jint count = 0;
  if (!table.keep_if(jvmti_->GetLineNumberTable(id, &count, table.out()))) count = 0;
  jvmtiLineNumberEntry* begin = table.get();
  jvmtiLineNumberEntry* end = begin + count;
  if (!std::is_sorted(begin, end, starts_earlier)) std::stable_sort(begin, end, starts_earlier);
  if (std::equal(begin, end, method.lines.begin(), method.lines.end(), same_entry)) return false;
  method.lines.assign(begin, end);
  return true;
}

void MethodCache::read_names(jmethodID id, Method& method) const {
  // The JVM frees this local reference when the event returns.
  jclass holder = nullptr;
  if (jvmti_->GetMethodDeclaringClass(id, &holder) != JVMTI_ERROR_NONE) return;
  JvmtiResult<char> signature(jvmti_);
  if (!signature.keep_if(jvmti_->GetClassSignature(holder, signature.out(), nullptr))) return;
  JvmtiResult<char> name(jvmti_);
  JvmtiResult<char> descriptor(jvmti_);
  const jvmtiError result = jvmti_->GetMethodName(id, name.out(), descriptor.out(), nullptr);
  const bool has_name = name.keep_if(result);
  if (!descriptor.keep_if(result) || !has_name) return;

  JvmtiResult<char> file(jvmti_);
  const bool has_file = with_lines_ && file.keep_if(jvmti_->GetSourceFileName(holder, file.out()));
  method.file = has_file ? source_path(signature.get(), file.get()) : "";
  method.name = method_name(signature.get(), name.get(), descriptor.get());
}

}  // namespace jitagent::jvmti
