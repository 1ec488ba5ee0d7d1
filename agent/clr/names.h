// Names in the style of C#: `long Shop.Cart<int>.Line.Total<string>(int[], ref decimal)`.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/clr/module.h"
#include "agent/clr/runtime.h"

namespace jitagent::clr {

struct FunctionDescription {
  std::string name;                // never empty; `?` stands for a type that cannot be told
  std::shared_ptr<Module> module;  // null if the function has no metadata, and so no source
  Token token = 0;
  bool is_dynamic = false;
  bool is_stub = false;
  // The function goes when any of these is unloaded: its own, or that of a type argument.
  std::vector<ModuleId> collectible_modules;

  bool can_unload() const { return is_dynamic || !collectible_modules.empty(); }
};

// The function must stay loaded during the call, as it does in a callback about it.
FunctionDescription describe_function(const Runtime& runtime, Modules& modules, FunctionId id);
FunctionDescription describe_dynamic_function(const Runtime& runtime, Modules& modules,
                                              FunctionId id);

}  // namespace jitagent::clr
