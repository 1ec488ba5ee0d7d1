// Stubs, adapters and runtime blobs.
#include "agent/jvmti/frames/aarch64/shapes.h"
#include "agent/jvmti/frames/stub_entry.h"
#include "agent/jvmti/frames/tracer.h"

namespace jitagent::jvmti::frames::aarch64 {
namespace {

struct StubConventions final : Conventions {
  explicit StubConventions(StubEntry entry) : is_adapter(entry == StubEntry::kAdapter) {}

  // In an adapter each entry follows the jump that ends the one before. Other stubs may have a
  // second entry, with a prologue of its own.
  std::optional<FrameState> entry_at(CodeBytes code, uint32_t offset,
                                     const FrameState* /*body*/) const override {
    const bool is_entry =
        is_adapter ? !follows(Operation::kCall, code, offset)
                   : follows(Operation::kReturn, code, offset) && pushes_frame_record(code, offset);
    return is_entry ? std::optional(entry_state()) : std::nullopt;
  }

  bool is_adapter;
};

// A stub may start with constants, or with a stop() that it branches back to. Either way the first
// words lead straight to a trap, and the entry lies behind them.
uint32_t find_first_entry(CodeBytes code) {
  constexpr uint32_t kMaxPreambleSize = 32 * kInstructionSize;
  uint32_t entry = 0;
  for (uint32_t offset = 0; offset < kMaxPreambleSize;) {
    const Instruction next = decode(code, offset);
    if (next.operation >= Operation::kCall && next.operation != Operation::kTrap) break;
    offset += next.length;
    if (next.operation == Operation::kTrap) entry = offset;
  }
  return entry;
}

// Entered from a signal handler, the blob saves a meaningless lr, and later stores the return
// address in its place. That store comes before the first call.
std::optional<uint32_t> find_return_address_store(CodeBytes code) {
  for (uint32_t offset = 0; offset < code.size(); offset += kInstructionSize) {
    const Instruction next = decode(code, offset);
    if (next.operation == Operation::kCall) break;
    if (next.operation == Operation::kStore && next.target == kFp && next.value == kWordSize) {
      return offset;
    }
  }
  return std::nullopt;
}

FrameState state_on(StubEntry entry) {
  switch (entry) {
    case StubEntry::kAdapter:
      // The first entry is the one from the interpreter, and it forgets the caller's sp. But that
      // caller finds its frame by x29, so any address inside the frame will do.
      return {kInstructionSet,
              {in_register(kSp), in_register(kFp)},
              {in_register(kLr)},
              {in_register(kFp)}};
    case StubEntry::kInLinkedFrame:
      return FrameState::in_linked_frame(kInstructionSet);
    default:
      // The interpreter passes its return address in lr too, and so does code that throws.
      return entry_state();
  }
}

}  // namespace

RuleList stub_rules(std::string_view name, CodeBytes code) {
  const StubEntry entry = stub_entry_of(name);
  if (entry == StubEntry::kUnknown) return {};
  if (entry == StubEntry::kLeaves) return {entry_state().to_rule(0)};

  const auto store =
      entry == StubEntry::kSafepoint ? find_return_address_store(code) : std::nullopt;
  const StubConventions stub(entry);
  const Conventions none;
  Tracer tracer(kInstructionSet, code, store ? none : stub);
  if (store) {
    tracer.add_entry(*store + kInstructionSize, FrameState::in_linked_frame(kInstructionSet));
  } else {
    tracer.add_entry(find_first_entry(code), state_on(entry));
  }
  return tracer.run() ? tracer.rules(nullptr) : RuleList();
}

}  // namespace jitagent::jvmti::frames::aarch64
