// What JVMTI leaves out about a body: which compiler made it and, on old JDKs, where it ends. The
// nmethod's header has both, and lies shortly before the code.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "agent/jvmti/hotspot/vm_memory.h"
#include "agent/jvmti/hotspot/vm_structs.h"
#include "libopagent.h"

namespace jitagent::jvmti::hotspot {

struct BodyFacts {
  uint32_t code_size;
  const char* tier_name = nullptr;
  op_tier_grade tier_grade = {};
};

// Thread-safe.
class HeaderFinder {
 public:
  // `has_graal`: a JVMCI compiler may stand in for C2.
  HeaderFinder(const NmethodFields& fields, bool has_graal)
      : fields_(fields), has_graal_(has_graal) {}

  // Only during the body's load event. Without a header, the result is the event's own size.
  BodyFacts describe(uintptr_t code, uint32_t reported_size);

 private:
  enum class Kind { kOther, kCompiled, kWrapper };

  bool search(const char* bytes, size_t size, uintptr_t address, uintptr_t code, VmMemory& memory,
              BodyFacts& facts);
  Kind kind_named(uintptr_t name, VmMemory& memory);
  void set_tier(Kind kind, int level, bool is_osr, BodyFacts& facts) const;
  void include_stubs(const char* header, uint64_t code_offset, BodyFacts& facts) const;

  const NmethodFields fields_;
  const bool has_graal_;
  // The addresses of the two names, once they are known.
  std::atomic<uintptr_t> compiled_name_ = 0;
  std::atomic<uintptr_t> wrapper_name_ = 0;
  std::atomic<int> failures_in_a_row_ = 0;
  std::array<std::atomic<uintptr_t>, 16> code_blocks_{};  // where recent bodies end
};

}  // namespace jitagent::jvmti::hotspot
