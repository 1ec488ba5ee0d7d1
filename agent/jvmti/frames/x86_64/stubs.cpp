// Stubs, adapters and runtime blobs.
#include <utility>

#include "agent/jvmti/frames/stub_entry.h"
#include "agent/jvmti/frames/tracer.h"
#include "agent/jvmti/frames/x86_64/pattern.h"
#include "agent/jvmti/frames/x86_64/shapes.h"

namespace jitagent::jvmti::frames::x86_64 {
namespace {

struct AdapterConventions final : Conventions {
  // Each entry follows the jump that ends the one before; the calls in between all return.
  std::optional<FrameState> entry_at(CodeBytes code, uint32_t offset,
                                     const FrameState* /*body*/) const override {
    constexpr Pattern kDirectCall("e8");
    constexpr Pattern kIndirectCall("ff d?");
    if ((offset >= 5 && kDirectCall.matches(code, offset - 5)) ||
        (offset >= 2 && kIndirectCall.matches(code, offset - 2))) {
      return std::nullopt;
    }
    return entry_state();
  }
};

// Entered from a signal handler, the blob pushes a dummy and later stores the return address there.
void add_safepoint_entry(Tracer& tracer, CodeBytes code) {
  constexpr Pattern kPushDummy("53");
  constexpr Pattern kStoreReturnAddress("48 89 ?d 08");  // mov [rbp + 8], reg
  if (!kPushDummy.matches(code, 0)) return tracer.add_entry(0, entry_state());
  if (const auto store = kStoreReturnAddress.find(code)) {
    tracer.add_entry(*store + kStoreReturnAddress.size(),
                     FrameState::in_linked_frame(kInstructionSet));
  }
}

FrameState state_on(StubEntry entry) {
  switch (entry) {
    case StubEntry::kAdapter:
      // The first entry is the one from the interpreter, and it forgets the caller's rsp. But that
      // caller finds its frame by rbp, so any address inside the frame will do.
      return {kInstructionSet,
              {in_register(kRsp, 8), in_register(kRbp)},
              {in_memory(kRsp, 0)},
              {in_register(kRbp)}};
    case StubEntry::kFromInterpreter:
      return interpreter_entry_state();
    case StubEntry::kInLinkedFrame:
      return FrameState::in_linked_frame(kInstructionSet);
    case StubEntry::kThrown:
      return {kInstructionSet, {in_register(kRsp)}, {in_register(kRdx)}, {in_register(kRbp)}};
    default:
      return entry_state();
  }
}

}  // namespace

RuleList stub_rules(std::string_view name, CodeBytes code) {
  const StubEntry entry = stub_entry_of(name);
  if (entry == StubEntry::kUnknown) return {};
  if (entry == StubEntry::kLeaves) return {entry_state().to_rule(0)};

  Conventions plain;
  plain.caller_aligns_stack = entry == StubEntry::kThrown;
  const AdapterConventions adapter;
  Tracer tracer(kInstructionSet, code,
                entry == StubEntry::kAdapter ? adapter : std::as_const(plain));
  if (entry == StubEntry::kSafepoint) {
    add_safepoint_entry(tracer, code);
  } else {
    // generic_arraycopy has a jump to its error exit in front of its entry, within short reach.
    constexpr Pattern kJumpThenPrologue("e9 ?? ?? 00 00 55 48 8b ec");
    tracer.add_entry(kJumpThenPrologue.matches(code, 0) ? 5 : 0, state_on(entry));
  }
  return tracer.run() ? tracer.rules(nullptr) : RuleList();
}

}  // namespace jitagent::jvmti::frames::x86_64
