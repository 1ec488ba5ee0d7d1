// Tells where the kernel, which follows frame pointers, has skipped a caller.
#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "tools/unwind/code_address.h"

namespace jitagent::unwind {

// Keeps what it learns of each function, so images and dumps must outlive it.
class FramePointers {
 public:
  // `machine` is null for an architecture that we do not know.
  explicit FramePointers(const Machine* machine) : machine_(machine) {}

  FramePointer at(const CodeAddress& code, bool interrupted);

 private:
  struct KnownSpan : FramePointerSpan {
    const symbols::NativeImage* image = nullptr;
  };
  struct KnownBody {
    Bytes code;
    uint64_t set_from = UINT64_MAX;  // an offset that is known to lie behind the prologue
  };

  FramePointer in_native(const CodeAddress& code);
  FramePointer in_interpreter(const CodeAddress& code, bool interrupted) const;
  FramePointer in_generated(const CodeAddress& code, bool interrupted);

  const Machine* machine_;
  // By a block of addresses, which all images share.
  tsl::robin_map<uint64_t, std::vector<KnownSpan>> spans_;
  tsl::robin_pg_map<const jitdump::Body*, KnownBody> bodies_;
};

}  // namespace jitagent::unwind
