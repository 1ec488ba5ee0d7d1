#include "agent/jvmti/hotspot/vm_structs.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "agent/jvmti/hotspot/vm_memory.h"

namespace jitagent::jvmti::hotspot {
namespace {

constexpr size_t kMostEntries = 20'000;
constexpr size_t kLongestName = 128;

// The tables and their names are thousands of small values on a few dozen pages.
class BlockCache {
 public:
  // Whatever is unreadable reads as zeros, which end a table and a name.
  template <typename Value>
  Value value(uintptr_t address) {
    Value result{};
    if (address % sizeof result == 0) result = value_at<Value>(bytes_at(address));
    return result;
  }

  std::string name(uintptr_t address) {
    std::string text;
    while (address != 0 && text.size() < kLongestName) {
      const size_t available = kBlockSize - address % kBlockSize;
      const char* bytes = bytes_at(address);
      const size_t length = strnlen(bytes, std::min(available, kLongestName));
      text.append(bytes, length);
      address = length == available ? address + length : 0;
    }
    return text;
  }

 private:
  static constexpr size_t kMostBlocks = 1024;

  const char* bytes_at(uintptr_t address) {
    if (blocks_.size() == kMostBlocks) blocks_.clear();
    const auto [entry, is_new] = blocks_.try_emplace(address / kBlockSize * kBlockSize);
    if (is_new) memory_.read(entry->first, entry->second.data(), kBlockSize);
    return entry->second.data() + address % kBlockSize;
  }

  VmMemory memory_;
  std::map<uintptr_t, std::array<char, kBlockSize>> blocks_;
};

// The structures that the agent reads. Skipping the others' fields spares reading their names.
constexpr std::string_view kWantedTypes[] = {"AbstractInterpreter",
                                             "Array<Klass*>",
                                             "Array<Method*>",
                                             "CodeBlob",
                                             "ConstMethod",
                                             "InstanceKlass",
                                             "InterpreterCodelet",
                                             "JavaThread",
                                             "Klass",
                                             "Method",
                                             "OSThread",
                                             "StubQueue",
                                             "Symbol",
                                             "Thread",
                                             "java_lang_Class",
                                             "nmethod"};

// Fields as "Type::name", constants by their names, and sizes by their types'.
class Tables {
 public:
  explicit Tables(void* library) : library_(library) {
    read_fields();
    read_numbers<uint64_t>("gHotSpotVMTypes", "gHotSpotVMTypeEntry", "TypeName", "Size");
    read_numbers<uint32_t>("gHotSpotVMIntConstants", "gHotSpotVMIntConstantEntry", "Name", "Value");
  }

  bool has(std::string_view name) const { return values_.contains(name); }

  // The first of these names that is there, since names change between JDKs.
  uint32_t offset(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      const auto found = values_.find(name);
      if (found != values_.end() && found->second <= kFurthestField) return found->second;
    }
    complete_ = false;
    return 0;
  }

  uintptr_t address(std::string_view name) {
    const auto found = values_.find(name);
    complete_ &= found != values_.end();
    return found != values_.end() ? found->second : 0;
  }

  // The group, if all that was asked for since the last call was there.
  template <typename Group>
  std::optional<Group> whole(const Group& group) {
    return std::exchange(complete_, true) ? std::optional(group) : std::nullopt;
  }

 private:
  template <typename Value = uint64_t>
  Value exported(const std::string& symbol) {
    return cache_.value<Value>(reinterpret_cast<uintptr_t>(dlsym(library_, symbol.c_str())));
  }

  // Calls visit(entry's address, its name) up to the entry without a name.
  template <typename Visit>
  void for_each(const char* table, const std::string& entry_prefix, const char* name_field,
                Visit visit) {
    const uint64_t stride = exported(entry_prefix + "ArrayStride");
    const uint64_t name_offset = exported(entry_prefix + name_field + "Offset");
    auto entry = exported<uintptr_t>(table);
    for (size_t i = 0; i < kMostEntries && entry != 0 && stride != 0; ++i, entry += stride) {
      const auto name = cache_.value<uintptr_t>(entry + name_offset);
      if (name == 0) return;
      visit(entry, cache_.name(name));
    }
  }

  void read_fields() {
    const std::string prefix = "gHotSpotVMStructEntry";
    const uint64_t name = exported(prefix + "FieldNameOffset");
    const uint64_t is_static = exported(prefix + "IsStaticOffset");
    const uint64_t offset = exported(prefix + "OffsetOffset");
    const uint64_t address = exported(prefix + "AddressOffset");
    for_each("gHotSpotVMStructs", prefix, "TypeName",
             [&](uintptr_t entry, const std::string& type) {
               if (std::ranges::find(kWantedTypes, type) == std::end(kWantedTypes)) return;
               values_.emplace(type + "::" + cache_.name(cache_.value<uintptr_t>(entry + name)),
                               cache_.value<int32_t>(entry + is_static) != 0
                                   ? cache_.value<uintptr_t>(entry + address)
                                   : cache_.value<uint64_t>(entry + offset));
             });
  }

  template <typename Number>
  void read_numbers(const char* table, const std::string& prefix, const char* name_field,
                    const char* number_field) {
    const uint64_t number = exported(prefix + number_field + "Offset");
    for_each(table, prefix, name_field, [&](uintptr_t entry, std::string name) {
      // ConstMethod and its flags, ConstantPool and ContinuationEntry.
      if (name.starts_with("Con"))
        values_.emplace(std::move(name), cache_.value<Number>(entry + number));
    });
  }

  void* library_;
  BlockCache cache_;
  std::map<std::string, uint64_t, std::less<>> values_;
  bool complete_ = true;
};

std::optional<ClassFields> class_fields(Tables& tables) {
  const std::optional<ClassFields> fields = tables.whole(ClassFields{
      .klass_offset_address = tables.address("java_lang_Class::_klass_offset"),
      .klass_name = tables.offset({"Klass::_name"}),
      .klass_methods = tables.offset({"InstanceKlass::_methods"}),
      .array_length = tables.offset({"Array<Klass*>::_length"}),
      .array_data = tables.offset({"Array<Method*>::_data"}),
      .method_const = tables.offset({"Method::_constMethod"}),
      .method_access_flags = tables.offset({"Method::_access_flags"}),
      .const_size = tables.offset({"ConstMethod"}),
      .const_words = tables.offset({"ConstMethod::_constMethod_size"}),
      .const_constants = tables.offset({"ConstMethod::_constants"}),
      .const_flags = tables.offset({"ConstMethod::_flags._flags", "ConstMethod::_flags"}),
      .const_code_size = tables.offset({"ConstMethod::_code_size"}),
      .const_name_index = tables.offset({"ConstMethod::_name_index"}),
      .const_signature_index = tables.offset({"ConstMethod::_signature_index"}),
      .has_lines_flag = tables.offset(
          {"ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table"}),
      .pool_size = tables.offset({"ConstantPool"}),
      .symbol_length = tables.offset({"Symbol::_length"}),
      .symbol_body = tables.offset({"Symbol::_body"}),
  });
  // These are taken from a copy of the ConstMethod.
  const bool fits =
      fields &&
      std::max({fields->const_words + 4, fields->const_constants + uint32_t{sizeof(void*)},
                fields->const_flags + 2, fields->const_code_size + 2, fields->const_name_index + 2,
                fields->const_signature_index + 2}) <= fields->const_size;
  return fits ? fields : std::nullopt;
}

}  // namespace

VmStructs read_vm_structs(const void* vm_function, int jdk_version) {
  // A program that embeds the JVM may keep its symbols private. Without a handle, as for a JVM that
  // is part of the program, dlsym searches the public ones.
  Dl_info file{};
  const std::unique_ptr<void, int (*)(void*)> library(
      dladdr(vm_function, &file) != 0 ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr,
      dlclose);
  Tables tables(library.get());

  VmStructs structs;
  structs.classes = class_fields(tables);
  structs.nmethods = tables.whole(NmethodFields{
      .name = tables.offset({"CodeBlob::_name"}),
      .code = tables.offset({"CodeBlob::_code_begin", "CodeBlob::_code_offset"}),
      .code_is_address = tables.has("CodeBlob::_code_begin"),
      .comp_level = tables.offset({"nmethod::_comp_level"}),
      .entry_bci = tables.offset({"nmethod::_entry_bci"}),
  });
  if (structs.nmethods && jdk_version < 17) {
    structs.nmethods->extent = tables.whole(BlobExtentFields{
        .size = tables.offset({"CodeBlob::_size"}),
        .code_end = tables.offset({"CodeBlob::_data_offset"}),
    });
  }
  structs.codelets = tables.whole(CodeletFields{
      .queue_address = tables.address("AbstractInterpreter::_code"),
      .queue_buffer = tables.offset({"StubQueue::_stub_buffer"}),
      .queue_begin = tables.offset({"StubQueue::_queue_begin"}),
      .queue_end = tables.offset({"StubQueue::_queue_end"}),
      .size = tables.offset({"InterpreterCodelet::_size"}),
      .description = tables.offset({"InterpreterCodelet::_description"}),
  });
  structs.threads = tables.whole(ThreadFields{
      .os_thread = tables.offset({"Thread::_osthread", "JavaThread::_osthread"}),
      .thread_id = tables.offset({"OSThread::_thread_id"}),
  });
  structs.continuation_entry_size = tables.whole(tables.offset({"ContinuationEntry"}));
  return structs;
}

}  // namespace jitagent::jvmti::hotspot
