// A stub's bytes show what it does with the stack, but not how it is entered. Most stubs are
// called; the others are told by a part of their name that all JDKs and architectures share.
#pragma once

#include <cstdint>
#include <string_view>

namespace jitagent::jvmti::frames {

enum class StubEntry : uint8_t {
  kCalled,
  kAdapter,          // called, at several points
  kLeaves,           // holds small stubs, perhaps written later, that leave the stack alone
  kFromInterpreter,  // by its calling convention
  kInLinkedFrame,    // goes on in a frame that other code built, and that the frame pointer finds
  kThrown,           // the frame that threw is on top, with its pc in a register
  kSafepoint,        // called, or entered from a signal handler
  kUnknown,
};

StubEntry stub_entry_of(std::string_view name);

}  // namespace jitagent::jvmti::frames
