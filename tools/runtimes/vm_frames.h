// Frames whose name depends on more than their address.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tools/events/snapshot.h"
#include "tools/jitdump/source_map.h"

namespace jitagent::runtimes {

// A frame of the interpreter, as the unwinder finds it.
struct InterpreterFrame {
  uint64_t runtime_addr = 0;
  uint64_t time_ns = 0;
  bool interrupted = false;
  bool is_innermost = false;  // of the frames that belong to the program's own functions
  // Only if it is this frame's own, and not still or already its caller's.
  std::optional<uint64_t> frame_pointer;
  // The stub through which the program's innermost function called the runtime, if it did.
  std::string_view runtime_stub;
  const events::Registers& registers;
  const events::StackCopy& stack;
};

// Made for one dump. It never changes, so threads may share it.
class VmFrames {
 public:
  virtual ~VmFrames() = default;

  virtual bool knows_methods() const = 0;
  // A word that stands for the method and the place in it; 0 unless both can be proved.
  virtual uint64_t context_of(const InterpreterFrame& frame) const = 0;

  struct Position {
    jitdump::SourceFrame source;
    std::string_view own_file;  // the method's, which the source's need not be
  };
  virtual Position position_of(uint64_t context) const = 0;

  // A VM may put a return address of its own in the place of frames that it has moved elsewhere.
  // The frame pointer then leads on. Gives a name for those frames, or nothing for any other
  // address.
  virtual std::string_view gap_at(uint64_t return_address) const = 0;
};

}  // namespace jitagent::runtimes
