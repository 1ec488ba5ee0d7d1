#include "tests/unit/clr/fake_runtime.h"

#include "tests/unit/clr/assembly_bytes.h"

namespace jitagent::clr::test {
namespace {

constexpr HResult kFalse = 1;

std::u16string terminated(std::u16string text) {
  return text += u'\0';
}

}  // namespace

const FakeVersion& FakeRuntime::version_at(uintptr_t start) const {
  for (const auto& [id, function] : functions) {
    for (const auto& [rejit, versions] : function.versions) {
      for (const FakeVersion& code : versions) {
        if (code.extents[0].start == start) return code;
      }
    }
  }
  std::abort();
}

const InfoTable* FakeRuntime::info_table() {
  static const InfoTable table = [] {
    InfoTable t{};
    t.unknown.QueryInterface = [](void* o, const Guid* iid, void** out) {
      const int wanted = *iid == kInfo9Iid ? 9 : *iid == kInfo8Iid ? 8 : 4;
      *out = wanted <= self(o).version ? o : nullptr;
      return *out ? kOk : kNoInterface;
    };
    t.SetEventMask = [](void* o, uint32_t mask) {
      return call(o, "SetEventMask", 4, [&](FakeRuntime& fake) {
        fake.events = mask;
        return kOk;
      });
    };
    t.SetEventMask2 = [](void* o, uint32_t mask, uint32_t high_mask) {
      return call(o, "SetEventMask2", 5, [&](FakeRuntime& fake) {
        fake.events = mask;
        fake.high_events = high_mask;
        return kOk;
      });
    };
    t.GetNativeCodeStartAddresses = [](void* o, FunctionId id, ReJitId rejit, auto... list) {
      return call(o, "GetNativeCodeStartAddresses", 9, [&](FakeRuntime& fake) {
        std::vector<uintptr_t> starts;
        for (const FakeVersion& code : fake.functions.at(id).versions[rejit]) {
          starts.push_back(code.extents[0].start);
        }
        return fake.fill(starts, list...);
      });
    };
    t.GetCodeInfo3 = [](void* o, FunctionId id, ReJitId rejit, auto... list) {
      return call(o, "GetCodeInfo3", 4, [&](FakeRuntime& fake) {
        const auto& versions = fake.functions.at(id).versions[rejit];
        return versions.empty() ? kFail : fake.fill(versions[0].extents, list...);
      });
    };
    t.GetCodeInfo4 = [](void* o, uintptr_t start, auto... list) {
      return call(o, "GetCodeInfo4", 9, [&](FakeRuntime& fake) {
        return fake.fill(fake.version_at(start).extents, list...);
      });
    };
    t.GetILToNativeMapping2 = [](void* o, FunctionId id, ReJitId rejit, auto... list) {
      return call(o, "GetILToNativeMapping2", 4, [&](FakeRuntime& fake) {
        return fake.fill(fake.functions.at(id).versions.at(rejit).at(0).il_map, list...);
      });
    };
    t.GetILToNativeMapping3 = [](void* o, uintptr_t start, auto... list) {
      return call(o, "GetILToNativeMapping3", 9, [&](FakeRuntime& fake) {
        return fake.fill(fake.version_at(start).il_map, list...);
      });
    };
    t.GetFunctionInfo2 = [](void* o, FunctionId id, uintptr_t, ClassId* owner, ModuleId* module,
                            Token* token, auto... list) {
      return call(o, "GetFunctionInfo2", 4, [&](FakeRuntime& fake) {
        const FunctionInfo& info = fake.functions.at(id).info;
        *owner = info.owner;
        *module = info.module;
        *token = info.token;
        return fake.fill(info.type_arguments, list...);
      });
    };
    t.GetDynamicFunctionInfo = [](void* o, FunctionId id, ModuleId* module,
                                  const uint8_t** signature, uint32_t* size, auto... text) {
      return call(o, "GetDynamicFunctionInfo", 8, [&](FakeRuntime& fake) {
        const FakeFunction& function = fake.functions.at(id);
        *module = function.info.module;
        *signature = bytes_of(function.dynamic_signature).data();
        *size = function.dynamic_signature.size();
        return fake.fill(terminated(function.dynamic_name), text...);
      });
    };
    t.GetClassIDInfo2 = [](void* o, ClassId id, ModuleId* module, Token* token, ClassId*,
                           auto... list) {
      return call(o, "GetClassIDInfo2", 4, [&](FakeRuntime& fake) {
        const ClassInfo& info = fake.classes.at(id);
        *module = info.module;
        *token = info.token;
        return fake.fill(info.type_arguments, list...);
      });
    };
    t.IsArrayClass = [](void* o, ClassId id, uint32_t*, ClassId* element, uint32_t* rank) {
      return call(o, "IsArrayClass", 4, [&](FakeRuntime& fake) {
        if (!fake.arrays.contains(id)) return kFalse;
        *element = fake.arrays[id].element;
        *rank = fake.arrays[id].rank;
        return kOk;
      });
    };
    t.GetModuleInfo2 = [](void* o, ModuleId id, const uint8_t** base, uint32_t capacity,
                          uint32_t* count, char16_t* name, uintptr_t*, uint32_t* flags) {
      return call(o, "GetModuleInfo2", 4, [&](FakeRuntime& fake) {
        const ModuleInfo& info = fake.modules.at(id);
        *base = info.base;
        *flags = info.flags;
        return fake.fill(terminated({info.path.begin(), info.path.end()}), capacity, count, name);
      });
    };
    t.GetModuleMetaData = [](void* o, ModuleId, uint32_t, const Guid*, void** out) {
      return call(o, "GetModuleMetaData", 4, [&](FakeRuntime& fake) {
        ++fake.open_importers;
        *out = &fake.importer_;
        return kOk;
      });
    };
    return t;
  }();
  return &table;
}

const ImportTable* FakeRuntime::import_table() {
  static const ImportTable table = [] {
    ImportTable t{};
    t.unknown.Release = [](void* o) -> uint32_t {
      const std::lock_guard lock(self(o).mutex);
      return --self(o).open_importers;
    };
    t.GetTypeDefProps = [](void* o, Token token, char16_t* name, uint32_t capacity, uint32_t* count,
                           uint32_t*, Token*) {
      return call(o, "GetTypeDefProps", 4, [&](FakeRuntime& fake) {
        if (!fake.members.contains(token)) return kFail;
        return fake.fill(terminated(fake.members[token].name), capacity, count, name);
      });
    };
    t.GetTypeRefProps = [](void* o, Token token, Token* scope, char16_t* name, uint32_t capacity,
                           uint32_t* count) {
      return call(o, "GetTypeRefProps", 4, [&](FakeRuntime& fake) {
        *scope = fake.members.at(token).parent;
        return fake.fill(terminated(fake.members[token].name), capacity, count, name);
      });
    };
    t.GetNestedClassProps = [](void* o, Token token, Token* enclosing) {
      return call(o, "GetNestedClassProps", 4, [&](FakeRuntime& fake) {
        *enclosing = fake.members.at(token).parent;
        return *enclosing != 0 ? kOk : kFail;
      });
    };
    t.GetMethodProps = [](void* o, Token token, Token* owner, char16_t* name, uint32_t capacity,
                          uint32_t* count, uint32_t*, const uint8_t** signature, uint32_t* size,
                          uint32_t*, uint32_t*) {
      return call(o, "GetMethodProps", 4, [&](FakeRuntime& fake) {
        const FakeMember& method = fake.members.at(token);
        *owner = method.parent;
        *signature = bytes_of(method.signature).data();
        *size = method.signature.size();
        return fake.fill(terminated(method.name), capacity, count, name);
      });
    };
    return t;
  }();
  return &table;
}

}  // namespace jitagent::clr::test
