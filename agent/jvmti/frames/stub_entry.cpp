#include "agent/jvmti/frames/stub_entry.h"

namespace jitagent::jvmti::frames {
namespace {

struct NamedEntry {
  std::string_view part;
  StubEntry entry;
};

// The first match counts.
constexpr NamedEntry kNamedEntries[] = {
    {"I2C/C2I", StubEntry::kAdapter},
    {"InlineCacheBuffer", StubEntry::kLeaves},
    {"native signature handlers", StubEntry::kLeaves},
    {"vtable chunks", StubEntry::kLeaves},
    {"atomic entry points", StubEntry::kLeaves},
    {"atomic_entry_points", StubEntry::kLeaves},
    {"_linkTo", StubEntry::kFromInterpreter},
    {"_invokeBasic", StubEntry::kFromInterpreter},
    {"catch_exception", StubEntry::kInLinkedFrame},
    {"forward_exception Runtime1", StubEntry::kInLinkedFrame},
    {"forward_exception_blob", StubEntry::kInLinkedFrame},
    {"ExceptionBlob", StubEntry::kThrown},
    {"SafepointBlob", StubEntry::kSafepoint},
    // These switch between the stacks of virtual threads, and are returned to.
    {"return barrier", StubEntry::kUnknown},
    {"returnBarrier", StubEntry::kUnknown},
    {"preempt", StubEntry::kUnknown},
    {"upcall_stub_exception_handler", StubEntry::kUnknown},
    // These hold other stubs, or code that is being compiled.
    {"adapters", StubEntry::kUnknown},
    {"StubRoutines", StubEntry::kUnknown},
    {"Buffer", StubEntry::kUnknown},
    {"buffer", StubEntry::kUnknown},
};

}  // namespace

StubEntry stub_entry_of(std::string_view name) {
  for (const NamedEntry& named : kNamedEntries) {
    if (name.find(named.part) != std::string_view::npos) return named.entry;
  }
  return StubEntry::kCalled;
}

}  // namespace jitagent::jvmti::frames
