// The runtime's profiling interface as C++: no buffers, and no versions of the interface to mind.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/clr/corprof.h"
#include "agent/clr/formats/metadata.h"

namespace jitagent::clr {

struct FunctionInfo {
  ModuleId module{};
  Token token = 0;
  ClassId owner{};  // 0 if the runtime cannot tell the instantiation
  std::vector<ClassId> type_arguments;
};

struct DynamicFunctionInfo {
  ModuleId module{};
  std::string name;
  Bytes signature;
};

struct ClassInfo {
  ModuleId module{};
  Token token = 0;
  std::vector<ClassId> type_arguments;  // those of the enclosing types first
};

struct ArrayInfo {
  ClassId element{};
  uint32_t rank = 0;
};

struct ModuleInfo {
  const uint8_t* base = nullptr;
  std::string path;  // just a name, unless the module came from a file of its own
  uint32_t flags = 0;
};

// A query that fails, or that this runtime does not offer, gives nothing or an empty list. The
// runtime does not check ids: passing one whose owner has been unloaded crashes the process.
class Runtime {
 public:
  // Needs at least ICorProfilerInfo4, and keeps its reference for good.
  static std::optional<Runtime> connect(void* unknown);

  // Asks for notifications, and for nothing that changes how code is compiled.
  HResult subscribe() const;

  // Where each tiered and on-stack-replacement version starts.
  std::vector<uintptr_t> version_starts(FunctionId function, ReJitId rejit) const;
  std::vector<CodeExtent> extents(uintptr_t version_start) const;
  std::vector<IlMapEntry> il_map(uintptr_t version_start) const;

  // What older interfaces offer instead.
  std::vector<CodeExtent> first_version_extents(FunctionId function, ReJitId rejit) const;
  std::vector<IlMapEntry> first_version_il_map(FunctionId function, ReJitId rejit) const;

  std::optional<FunctionInfo> function(FunctionId id) const;
  std::optional<DynamicFunctionInfo> dynamic_function(FunctionId id) const;
  std::optional<ClassInfo> class_info(ClassId id) const;
  std::optional<ArrayInfo> array_info(ClassId id) const;
  std::optional<ModuleInfo> module(ModuleId id) const;

  // The first of these on a module makes the runtime convert that module's metadata to its
  // writable form, which takes time and memory and slows its own later look-ups.
  std::optional<TypeRecord> import_type(ModuleId module, Token token) const;
  std::optional<MethodRecord> import_method(ModuleId module, Token token) const;

 private:
  Runtime(void* info, int version) : info_(info), version_(version) {}
  const InfoTable& table() const { return table_of<InfoTable>(info_); }

  void* info_;
  int version_;
};

}  // namespace jitagent::clr
