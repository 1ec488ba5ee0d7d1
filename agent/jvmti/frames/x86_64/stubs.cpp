// Stubs, adapters and runtime blobs. Their bytes show what they do with the stack, but not how they
// are entered. Most are called; the others are told by a part of their name that all JDKs share.
#include <utility>

#include "agent/jvmti/frames/x86_64/pattern.h"
#include "agent/jvmti/frames/x86_64/shapes.h"
#include "agent/jvmti/frames/x86_64/tracer.h"

namespace jitagent::jvmti::frames::x86_64 {
namespace {

enum class Entry : uint8_t {
  kCalled,
  kAdapter,          // called, at several points
  kLeaves,           // room for small stubs, written later, that leave the stack alone
  kFromInterpreter,  // by its calling convention
  kInRbpFrame,       // goes on in a frame that other code built
  kThrown,           // the frame that threw is on top, with its pc in rdx
  kSafepoint,        // called, or entered from a signal handler
  kUnknown,
};

struct NamedEntry {
  std::string_view part;
  Entry entry;
};

// The first match counts.
constexpr NamedEntry kNamedEntries[] = {
    {"I2C/C2I", Entry::kAdapter},
    {"InlineCacheBuffer", Entry::kLeaves},
    {"native signature handlers", Entry::kLeaves},
    {"vtable chunks", Entry::kLeaves},
    {"_linkTo", Entry::kFromInterpreter},
    {"_invokeBasic", Entry::kFromInterpreter},
    {"catch_exception", Entry::kInRbpFrame},
    {"forward_exception Runtime1", Entry::kInRbpFrame},
    {"forward_exception_blob", Entry::kInRbpFrame},
    {"ExceptionBlob", Entry::kThrown},
    {"SafepointBlob", Entry::kSafepoint},
    // These switch between the stacks of virtual threads, and are returned to.
    {"return barrier", Entry::kUnknown},
    {"returnBarrier", Entry::kUnknown},
    {"preempt", Entry::kUnknown},
    {"upcall_stub_exception_handler", Entry::kUnknown},
    // These hold other stubs, or code that is being compiled.
    {"adapters", Entry::kUnknown},
    {"StubRoutines", Entry::kUnknown},
    {"Buffer", Entry::kUnknown},
    {"buffer", Entry::kUnknown},
};

Entry entry_of(std::string_view name) {
  for (const NamedEntry& named : kNamedEntries) {
    if (name.find(named.part) != std::string_view::npos) return named.entry;
  }
  return Entry::kCalled;
}

struct AdapterConventions final : Conventions {
  // Each entry follows the jump that ends the one before; the calls in between all return.
  std::optional<FrameState> entry_at(Code code, uint32_t offset,
                                     const FrameState* /*body*/) const override {
    constexpr Pattern kDirectCall("e8");
    constexpr Pattern kIndirectCall("ff d?");
    if ((offset >= 5 && kDirectCall.matches(code, offset - 5)) ||
        (offset >= 2 && kIndirectCall.matches(code, offset - 2))) {
      return std::nullopt;
    }
    return FrameState::after_call();
  }
};

// Entered from a signal handler, the blob pushes a dummy and later stores the return address there.
void add_safepoint_entry(Tracer& tracer, Code code) {
  constexpr Pattern kPushDummy("53");
  constexpr Pattern kStoreReturnAddress("48 89 ?d 08");  // mov [rbp + 8], reg
  if (!kPushDummy.matches(code, 0)) return tracer.add_entry(0, FrameState::after_call());
  if (const auto store = kStoreReturnAddress.find(code)) {
    tracer.add_entry(*store + kStoreReturnAddress.size(), FrameState::in_rbp_frame());
  }
}

FrameState state_on(Entry entry) {
  switch (entry) {
    case Entry::kAdapter:
      // The first entry is the one from the interpreter, and it forgets the caller's rsp. But that
      // caller finds its frame by rbp, so any address inside the frame will do.
      return {{in_register(kRsp, 8), in_register(kRbp)}, {in_memory(kRsp, 0)}, {in_register(kRbp)}};
    case Entry::kFromInterpreter:
      return interpreter_entry_state();
    case Entry::kInRbpFrame:
      return FrameState::in_rbp_frame();
    case Entry::kThrown:
      return {{in_register(kRsp)}, {in_register(kRdx)}, {in_register(kRbp)}};
    default:
      return FrameState::after_call();
  }
}

}  // namespace

Rules stub_rules(std::string_view name, Code code) {
  const Entry entry = entry_of(name);
  if (entry == Entry::kUnknown) return {};
  if (entry == Entry::kLeaves) return {FrameState::after_call().to_rule(0)};

  Conventions plain;
  plain.caller_aligns_stack = entry == Entry::kThrown;
  const AdapterConventions adapter;
  Tracer tracer(code, entry == Entry::kAdapter ? adapter : std::as_const(plain));
  if (entry == Entry::kSafepoint) {
    add_safepoint_entry(tracer, code);
  } else {
    // generic_arraycopy has a jump to its error exit in front of its entry, within short reach.
    constexpr Pattern kJumpThenPrologue("e9 ?? ?? 00 00 55 48 8b ec");
    tracer.add_entry(kJumpThenPrologue.matches(code, 0) ? 5 : 0, state_on(entry));
  }
  if (!tracer.run()) return {};

  Rules rules;
  for (const Tracer::Stretch& stretch : tracer.stretches()) {
    append_rule(rules, stretch.begin, stretch.state != nullptr ? *stretch.state : FrameState());
  }
  return rules;
}

}  // namespace jitagent::jvmti::frames::x86_64
