#include "agent/jvmti/method_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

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

bool same_line(const jvmtiLineNumberEntry& entry, const Method::Line& line) {
  return entry.start_location == line.start &&
         static_cast<uint32_t>(entry.line_number) == line.number;
}

}  // namespace

uint32_t Method::line_at(jlocation bytecode_index) const {
  if (lines.empty()) return 0;
  const jlocation wanted = bytecode_index < 0 ? lines[0].start : bytecode_index;
  const auto after = std::partition_point(lines.begin(), lines.end(),
                                          [&](const Line& line) { return line.start <= wanted; });
  return after != lines.begin() ? (after - 1)->number : 0;
}

void MethodCache::begin_event(jvmtiEnv* jvmti, bool with_lines, uint64_t unload_count) {
  // Until some code is unloaded, every cached method is part of live code. That keeps its class
  // loaded, so its id cannot be reused, and it bounds this cache by the live code.
  if (unload_count != unload_count_ || with_lines != with_lines_) {
    slots_.assign(kFirstSlotCount, {});
    used_slots_ = 0;
    methods_.release();
  }
  jvmti_ = jvmti;
  with_lines_ = with_lines;
  unload_count_ = unload_count;
  ++event_;
}

MethodCache::Slot& MethodCache::slot_for(jmethodID id) {
  size_t at = home_of(id);
  while (slots_[at].id != id && slots_[at].id != nullptr) at = (at + 1) & (slots_.size() - 1);
  return slots_[at];
}

void MethodCache::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.id != nullptr) slot_for(slot.id) = slot;
  }
}

void MethodCache::prefetch_method(jmethodID id) {
  constexpr uintptr_t kUsualSize = 256;
  constexpr uintptr_t kCacheLine = 64;
  const auto method = reinterpret_cast<uintptr_t>(slot_for(id).method);
  for (uintptr_t offset = 0; method != 0 && offset <= kUsualSize; offset += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(method + offset));
  }
}

Method* MethodCache::find(jmethodID id) {
  if (id == nullptr) return nullptr;
  if (2 * used_slots_ >= slots_.size()) grow();
  Slot& slot = slot_for(id);
  Method* method = slot.method;
  if (method != nullptr && method->event == event_) return method;

  // Redefinition keeps the id and the name, but changes the lines and perhaps the file.
  JvmtiResult<jvmtiLineNumberEntry> table(jvmti_);
  jint count = 0;
  if (!with_lines_ || !table.keep_if(jvmti_->GetLineNumberTable(id, &count, table.out())))
    count = 0;
  jvmtiLineNumberEntry* begin = table.get();
  jvmtiLineNumberEntry* end = begin + count;
  if (!std::is_sorted(begin, end, starts_earlier)) std::stable_sort(begin, end, starts_earlier);
  if (method == nullptr ||
      !std::equal(begin, end, method->lines.begin(), method->lines.end(), same_line)) {
    method = read_method(id, {begin, end});
    if (method == nullptr) return nullptr;
    used_slots_ += slot.id == nullptr ? 1 : 0;
    slot = {id, method};
  }
  method->event = event_;
  method->index = Method::kNoIndex;
  return method;
}

Method* MethodCache::read_method(jmethodID id, std::span<const jvmtiLineNumberEntry> lines) {
  // The JVM frees this local reference when the event returns.
  jclass holder = nullptr;
  if (jvmti_->GetMethodDeclaringClass(id, &holder) != JVMTI_ERROR_NONE) return nullptr;
  JvmtiResult<char> signature(jvmti_);
  if (!signature.keep_if(jvmti_->GetClassSignature(holder, signature.out(), nullptr)))
    return nullptr;
  JvmtiResult<char> name(jvmti_);
  JvmtiResult<char> descriptor(jvmti_);
  const jvmtiError result = jvmti_->GetMethodName(id, name.out(), descriptor.out(), nullptr);
  const bool has_name = name.keep_if(result);
  if (!descriptor.keep_if(result) || !has_name) return nullptr;

  JvmtiResult<char> file(jvmti_);
  const bool has_file = with_lines_ && file.keep_if(jvmti_->GetSourceFileName(holder, file.out()));
  const std::string path = has_file ? source_path(signature.get(), file.get()) : "";
  const std::string text = method_name(signature.get(), name.get(), descriptor.get());

  const size_t lines_size = lines.size() * sizeof(Method::Line);
  auto* method = new (methods_.allocate(sizeof(Method) + lines_size + text.size() + path.size() + 2,
                                        alignof(Method))) Method;
  auto* stored_lines = reinterpret_cast<Method::Line*>(method + 1);
  std::transform(lines.begin(), lines.end(), stored_lines, [](const jvmtiLineNumberEntry& entry) {
    return Method::Line{static_cast<uint32_t>(entry.start_location),
                        static_cast<uint32_t>(entry.line_number)};
  });
  char* strings = reinterpret_cast<char*>(stored_lines + lines.size());
  method->lines = {stored_lines, lines.size()};
  method->name = static_cast<char*>(memcpy(strings, text.c_str(), text.size() + 1));
  if (!path.empty()) {
    method->file =
        static_cast<char*>(memcpy(strings + text.size() + 1, path.c_str(), path.size() + 1));
  }
  return method;
}

}  // namespace jitagent::jvmti
