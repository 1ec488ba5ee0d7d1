#include "agent/jvmti/method_names.h"

#include <cstring>
#include <utility>

#include "agent/jvmti/java_names.h"
#include "agent/jvmti/jvmti_result.h"

namespace jitagent::jvmti {

void MethodNames::begin_event(bool with_files, uint64_t unload_count) {
  // Until some code is unloaded, every cached method is part of live code. That keeps its class
  // loaded, so its id cannot be reused, and it bounds this cache by the live code.
  if (unload_count == unload_count_ && with_files == with_files_) return;
  slots_.assign(kFirstSlotCount, {});
  used_slots_ = 0;
  texts_.release();
  smaps_by_name_.clear();
  smaps_.clear();
  with_files_ = with_files;
  unload_count_ = unload_count;
}

MethodNames::Slot& MethodNames::slot_for(jmethodID id) {
  size_t at = home_of(id);
  while (slots_[at].id != id && slots_[at].id != nullptr) at = (at + 1) & (slots_.size() - 1);
  return slots_[at];
}

void MethodNames::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.id != nullptr) slot_for(slot.id) = slot;
  }
}

op_method MethodNames::find(jvmtiEnv* jvmti, jmethodID id, uint64_t version) {
  if (id == nullptr) return {};
  if (2 * used_slots_ >= slots_.size()) grow();
  Slot& slot = slot_for(id);
  if (slot.id == nullptr || slot.version != version) {
    const op_method method = read_method(jvmti, id);
    if (method.name == nullptr) return method;
    used_slots_ += slot.id == nullptr ? 1 : 0;
    slot = {id, version, method};
  }
  return slot.method;
}

op_method MethodNames::read_method(jvmtiEnv* jvmti, jmethodID id) {
  // The JVM frees this local reference when the event returns.
  jclass holder = nullptr;
  if (jvmti->GetMethodDeclaringClass(id, &holder) != JVMTI_ERROR_NONE) return {};
  JvmtiResult<char> signature(jvmti);
  if (!signature.keep_if(jvmti->GetClassSignature(holder, signature.out(), nullptr))) return {};
  JvmtiResult<char> name(jvmti);
  JvmtiResult<char> descriptor(jvmti);
  const jvmtiError result = jvmti->GetMethodName(id, name.out(), descriptor.out(), nullptr);
  const bool has_name = name.keep_if(result);
  if (!descriptor.keep_if(result) || !has_name) return {};

  JvmtiResult<char> file(jvmti);
  const bool has_file = with_files_ && file.keep_if(jvmti->GetSourceFileName(holder, file.out()));
  const std::string path = has_file ? source_path(signature.get(), file.get()) : "";
  const std::string text = method_name(signature.get(), name.get(), descriptor.get());

  auto* stored_name = static_cast<char*>(texts_.allocate(text.size() + path.size() + 2, 1));
  char* stored_path = stored_name + text.size() + 1;
  memcpy(stored_name, text.c_str(), text.size() + 1);
  memcpy(stored_path, path.c_str(), path.size() + 1);
  if (const Smap* smap = has_file ? find_smap(jvmti, holder, signature.get(), path) : nullptr) {
    smaps_by_name_[stored_name] = smap;
  }
  return {stored_name, path.empty() ? nullptr : stored_path};
}

// A class's methods share one parsed map. An attribute is cheap to get and is its own key. A
// constant pool is not, so there the key is the class.
const Smap* MethodNames::find_smap(jvmtiEnv* jvmti, jclass holder, std::string_view signature,
                                   const std::string& path) {
  std::string key;
  if (smap_access_ == SmapAccess::kAttribute) {
    key = read_smap_text(jvmti, smap_access_, holder, path);
  } else if (jint hash = 0; smap_access_ == SmapAccess::kConstantPool && path.ends_with(".kt") &&
                            jvmti->GetObjectHashCode(holder, &hash) == JVMTI_ERROR_NONE) {
    key = std::to_string(hash).append(signature);
  }
  if (key.empty()) return nullptr;
  auto known = smaps_.find(key += path);
  if (known == smaps_.end()) {
    const std::string text = read_smap_text(jvmti, smap_access_, holder, path);
    known = smaps_.emplace(std::move(key), Smap::parse(text, path)).first;
  }
  return known->second ? &*known->second : nullptr;
}

const Smap* MethodNames::smap_of(const op_method& method) const {
  const auto found = smaps_by_name_.find(method.name);
  return found != smaps_by_name_.end() ? found->second : nullptr;
}

}  // namespace jitagent::jvmti
