// Completes a sample's call chain from its stack copy.
#pragma once

#include <optional>
#include <vector>

#include "tools/attribute/sites.h"
#include "tools/unwind/unwinder.h"

namespace jitagent::attribute {

// How unwinding went. Between the first and the last come the reasons for a short stack.
enum class Unwound : uint8_t {
  kToRoot,
  kCutByCopy,
  kUnreadable,
  kNoJitRule,
  kNoNativeRule,
  kImplausible,
  kUnsupported,
  kNotTried,
};
inline constexpr size_t kUnwoundCount = 8;

class UserStacks : private unwind::AddressSpace {
 public:
  UserStacks(Sites& sites, const unwind::Machine* machine) : sites_(sites) {
    if (machine != nullptr) unwinder_.emplace(*machine);
  }

  Unwound complete(const events::Sample& sample, const process::Process& process,
                   events::CallChain& chain);

  // Of those in an interpreter whose methods the dump has.
  uint64_t interpreted_frames() const { return interpreted_frames_; }
  uint64_t unnamed_frames() const { return unnamed_frames_; }

 private:
  uint64_t time_ns() const override { return time_ns_; }
  uint32_t label_of(const unwind::MachineFrame& frame);
  unwind::CodeAddress* find(uint64_t runtime_addr, bool interrupted) override;
  size_t frames_until_chain_holds();
  void supply_skipped_callers(const events::Sample& sample, events::CallChain& chain);
  void replace_user_leaf(events::CallChain& chain);

  Sites& sites_;
  std::optional<unwind::Unwinder> unwinder_;
  std::vector<unwind::MachineFrame> frames_;
  uint64_t interpreted_frames_ = 0;
  uint64_t unnamed_frames_ = 0;

  // Of the sample at hand.
  const process::Process* process_ = nullptr;
  uint64_t time_ns_ = 0;
};

}  // namespace jitagent::attribute
