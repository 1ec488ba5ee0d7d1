// What the agent knows about each loaded module: its metadata and its PDB.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "agent/clr/formats/metadata.h"
#include "agent/clr/formats/pe_image.h"
#include "agent/clr/formats/portable_pdb.h"
#include "agent/clr/runtime.h"

namespace jitagent::clr {

// Thread-safe. It reads the module's image, so it may be used only while the module is loaded.
class Module {
 public:
  Module(const Runtime& runtime, ModuleId id, ModuleInfo info, bool verbose);

  ModuleId id() const { return id_; }
  bool collectible() const { return (info_.flags & kModuleCollectible) != 0; }
  std::string_view file_name() const;

  std::optional<TypeRecord> type(Token token) const;
  std::optional<MethodRecord> method(Token token) const;
  std::vector<std::string> type_parameters(Token token) const;

  // The PDB that matches the module, or null. The first call looks for it and reads it.
  const PortablePdb* pdb();

  // The runtime keeps the IL maps of all instantiations of a method in one list, which it searches
  // without a lock (DebuggerMethodInfo::FindJitInfo, in .NET 8 and 10) while an unload frees
  // entries. So once a method has an instantiation that can be unloaded before this module, asking
  // for the map of any of them can crash the process.
  void forbid_il_maps(Token method);
  bool allows_il_maps(Token method) const;

 private:
  void load_pdb();
  void explain_missing_lines(std::string_view reason) const;

  Runtime runtime_;
  ModuleId id_;
  ModuleInfo info_;
  bool verbose_;
  std::optional<PeImage> image_;
  std::optional<Metadata> metadata_;

  std::mutex pdb_mutex_;
  bool pdb_sought_ = false;
  std::vector<uint8_t> pdb_bytes_;
  std::optional<PortablePdb> pdb_;

  mutable std::mutex forbidden_mutex_;
  std::unordered_set<Token> forbidden_;
};

// Thread-safe.
class Modules {
 public:
  Modules(const Runtime& runtime, bool verbose) : runtime_(runtime), verbose_(verbose) {}

  // Never null. The module must be loaded.
  std::shared_ptr<Module> find(ModuleId id);
  void forget(ModuleId id);

  // Whether any module given to note_loaded() was collectible.
  bool saw_collectible() const { return saw_collectible_; }
  void note_loaded(ModuleId id);

 private:
  Runtime runtime_;
  bool verbose_;
  std::atomic<bool> saw_collectible_ = false;
  std::mutex mutex_;
  std::unordered_map<ModuleId, std::shared_ptr<Module>> modules_;
};

}  // namespace jitagent::clr
