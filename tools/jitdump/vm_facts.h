// What a dump can say of the VM that wrote it, beyond its code.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tools/base/byte_reader.h"

namespace jitagent::jitdump {

struct Vm {
  enum class Kind : uint8_t { kOther, kHotSpot, kOtherJvm, kCoreClr };

  Kind kind = Kind::kOther;
  std::string_view name;  // "OpenJDK 64-Bit Server VM"; either may be empty
  std::string_view version;
  // From this time on the dump knows of all live code and of its end. Before it, any address may
  // have had an owner that the dump lacks. 0: from the process's start.
  uint64_t complete_since = 0;
};

// "other", "hotspot", "jvm" or "coreclr".
std::string_view name_of(Vm::Kind kind);

// The compiler that made a body.
struct Tier {
  enum class Grade : uint8_t { kOptimized, kBaseline, kWrapper };

  std::string_view name;  // "C1 level 3", "C2 OSR", "native wrapper"; empty: unknown
  Grade grade = Grade::kOptimized;
};

// An interpreter's frame holds a method's id, and a position: an address in that method's bytecode.
struct InterpreterLayout {
  enum class Role : uint8_t {
    kBytecodes,    // runs in a finished frame; the position's register is fresher than its slot
    kMethodEntry,  // builds the frame; until the method's slot is filled, use its register
    kReturnEntry,  // resumes a frame; use the position's slot, since the register may be a callee's
    kFrameless,    // the frame pointer is the caller's, so the method is unknown
  };
  struct Range {
    uint64_t begin = 0;  // addresses
    uint64_t end = 0;
    Role role = Role::kBytecodes;
  };

  // For an address in the interpreter.
  Role role_at(uint64_t runtime_addr) const;

  int32_t method_slot = 0;  // from the frame pointer, so negative
  int32_t position_slot = 0;
  uint16_t method_register = 0;  // DWARF's numbers
  uint16_t position_register = 0;

  // The return address that stands for a virtual thread's frames on the heap; 0: none. Below it
  // lies an entry of this size, and then the frame of the carrier's call to the continuation.
  uint64_t return_barrier = 0;
  uint32_t continuation_entry_size = 0;

  std::vector<Range> ranges;  // ascending and disjoint
};

// A thread is named when it starts or the agent attaches. A rename shows only later, when the
// thread ends or the agent stops, so a thread's last name is the best for its whole life.
struct ThreadName {
  uint32_t tid = 0;   // in the writer's pid namespace
  uint64_t time = 0;  // when the name was seen, which is within the thread's life
  std::string_view name;
};

// Each throws an Error when its block's payload is damaged.
Vm read_vm(ByteReader payload);
Tier read_tier(ByteReader payload);
InterpreterLayout read_interpreter_layout(ByteReader payload);
ThreadName read_thread_name(ByteReader payload, uint64_t time);

}  // namespace jitagent::jitdump
