// A runtime that answers through the real tables, from what a test has put in its maps.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "agent/clr/corprof.h"
#include "agent/clr/runtime.h"

namespace jitagent::clr::test {

struct FakeVersion {
  std::vector<CodeExtent> extents;
  std::vector<IlMapEntry> il_map{};
};

struct FakeFunction {
  FunctionInfo info;
  std::map<ReJitId, std::vector<FakeVersion>> versions{};
  std::u16string dynamic_name{};
  std::string dynamic_signature{};
};

struct FakeMember {
  std::u16string name;
  Token parent = 0;
  std::string signature{};
};

// What a runtime does when a list does not fit. The real one does each, depending on the function.
enum class Overflow { kFails, kGivesFullCount, kGivesCapacity };

class FakeRuntime {
 public:
  int version = 9;
  Overflow overflow = Overflow::kFails;
  std::map<FunctionId, FakeFunction> functions;
  std::map<ClassId, ClassInfo> classes;
  std::map<ClassId, ArrayInfo> arrays;
  std::map<ModuleId, ModuleInfo> modules;
  std::map<Token, FakeMember> members;  // what the importer knows, for every module
  std::set<std::string> failing;
  std::function<void(const std::string&)> before_call;

  // Held in every call. A test takes it to change the above while the agent's thread runs.
  std::recursive_mutex mutex;
  std::map<std::string, int> calls;
  uint32_t events = 0;
  uint32_t high_events = 0;
  int open_importers = 0;

  void* unknown() { return &info_; }

 private:
  struct Object {
    const void* table;
    FakeRuntime* self;
  };

  static FakeRuntime& self(void* object) { return *static_cast<Object*>(object)->self; }

  // An unknown id or a call beyond the version ends the test, as it would the real process.
  template <typename Body>
  static HResult call(void* object, const std::string& name, int since_version,
                      Body body) noexcept {
    FakeRuntime& fake = self(object);
    const std::lock_guard lock(fake.mutex);
    if (fake.version < since_version) std::abort();
    ++fake.calls[name];
    if (fake.before_call) fake.before_call(name);
    return fake.failing.contains(name) ? kFail : body(fake);
  }

  template <typename List, typename Item>
  HResult fill(const List& list, uint32_t capacity, uint32_t* count, Item* out) const {
    *count = list.size();
    if (capacity == 0) return kOk;
    if (capacity < list.size() && overflow == Overflow::kFails) return kInsufficientBuffer;
    const size_t copied = std::min<size_t>(capacity, list.size());
    std::copy_n(list.begin(), copied, out);
    if (overflow == Overflow::kGivesCapacity) *count = copied;
    return kOk;
  }

  const FakeVersion& version_at(uintptr_t start) const;
  static const InfoTable* info_table();
  static const ImportTable* import_table();

  Object info_{info_table(), this};
  Object importer_{import_table(), this};
};

}  // namespace jitagent::clr::test
