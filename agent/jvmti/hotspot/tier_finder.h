// Which compiler made a body. JVMTI does not say, but the nmethod's header does, and that lies
// shortly before the code.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "agent/jvmti/hotspot/vm_memory.h"
#include "agent/jvmti/hotspot/vm_structs.h"
#include "libopagent.h"

namespace jitagent::jvmti::hotspot {

// Thread-safe.
class TierFinder {
 public:
  // `has_graal`: a JVMCI compiler may stand in for C2.
  TierFinder(const NmethodFields& fields, bool has_graal)
      : fields_(fields), has_graal_(has_graal) {}

  // Sets the function's tier if it can. Only during the function's load event.
  void describe(op_function& function);

 private:
  enum class Kind { kOther, kCompiled, kWrapper };

  bool search(const char* bytes, size_t size, uintptr_t address, VmMemory& memory,
              op_function& function);
  Kind kind_named(uintptr_t name, VmMemory& memory);
  void set_tier(Kind kind, int level, bool is_osr, op_function& function) const;

  const NmethodFields fields_;
  const bool has_graal_;
  // The addresses of the two names, once they are known.
  std::atomic<uintptr_t> compiled_name_ = 0;
  std::atomic<uintptr_t> wrapper_name_ = 0;
  std::atomic<int> failures_in_a_row_ = 0;
  std::array<std::atomic<uintptr_t>, 16> code_blocks_{};  // where recent bodies end
};

}  // namespace jitagent::jvmti::hotspot
