#include "tools/base/text.h"
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {

// The first that fits wins. OpenJ9 has a libjvm.so too, and Python may embed any of the others.
#define JITAGENT_RUNTIMES(X) X(kOpenJ9) X(kHotSpot) X(kDotnet) X(kV8) X(kBeam) X(kCPython)

#define JITAGENT_DECLARE(name) extern const Runtime name;
#define JITAGENT_LIST(name) &(name),
JITAGENT_RUNTIMES(JITAGENT_DECLARE)
constexpr const Runtime* kKnownRuntimes[] = {JITAGENT_RUNTIMES(JITAGENT_LIST)};

const Runtime& generic() {
  static constexpr Runtime kGeneric;
  return kGeneric;
}

const Runtime& recognise(std::span<const std::string_view> paths) {
  for (const Runtime* runtime : kKnownRuntimes) {
    for (const std::string_view path : paths) {
      if (matches_any(runtime->files, base_name(path))) return *runtime;
    }
  }
  return generic();
}

const Runtime& recognise(const jitdump::Dump& dump) {
  for (const Runtime* runtime : kKnownRuntimes) {
    if (runtime->wrote(dump)) return *runtime;
  }
  return generic();
}

}  // namespace jitagent::runtimes
