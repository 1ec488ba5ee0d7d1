// An interpreted frame holds its Method's address and a pointer into that method's bytecode. The
// address alone proves nothing, since HotSpot reuses it; the two together do.
#include "tools/runtimes/hotspot/frames.h"

#include "tools/base/text.h"
#include "tools/jitdump/method_table.h"

namespace jitagent::runtimes {
namespace {

using Role = jitdump::InterpreterLayout::Role;

class HotSpotFrames : public VmFrames {
 public:
  HotSpotFrames(const jitdump::Dump& dump, const jitdump::InterpreterLayout& layout)
      : layout_(layout), table_(dump) {}

  bool knows_methods() const override { return !table_.methods().empty(); }

  uint64_t context_of(const InterpreterFrame& frame) const override {
    // Deoptimization lays out frames first and fills them later.
    if (contains(frame.runtime_stub, "Deoptimization") ||
        contains(frame.runtime_stub, "UncommonTrap")) {
      return 0;
    }
    const Role role = layout_.role_at(frame.runtime_addr);
    if (role == Role::kFrameless) return 0;

    // A slot that has not been pushed yet lies below the stack pointer, and so outside the copy.
    std::optional<uint64_t> id = slot(frame, layout_.method_slot);
    const bool is_entering = role == Role::kMethodEntry;
    if (!id && is_entering && frame.interrupted) id = frame.registers.get(layout_.method_register);
    const jitdump::InterpretedMethod* method = id ? table_.find(*id, frame.time_ns) : nullptr;
    if (method == nullptr) return 0;
    if (method->is_native) return context(*method, method->bytecode_addr);

    // The slot is written only before a call, so while a method runs the register is fresher.
    // After a return, the register is still the callee's.
    if (frame.is_innermost && role == Role::kBytecodes) {
      const std::optional<uint64_t> fresh = frame.registers.get(layout_.position_register);
      if (fresh && method->holds(*fresh)) return context(*method, *fresh);
    }
    const std::optional<uint64_t> saved = slot(frame, layout_.position_slot);
    if (saved && method->holds(*saved)) return context(*method, *saved);
    return is_entering && !saved ? context(*method, method->bytecode_addr) : 0;
  }

  Position position_of(uint64_t word) const override {
    const jitdump::InterpretedMethod& method = table_.methods()[(word >> 32) - 1];
    if (method.is_native) return {{method.name, method.file}, method.file};
    return {table_.frame_at(method, method.bytecode_addr + static_cast<uint32_t>(word)),
            method.file};
  }

  std::string_view gap_at(uint64_t return_address) const override {
    return return_address == layout_.return_barrier ? "[virtual thread's frames on the heap]" : "";
  }

 private:
  static std::optional<uint64_t> slot(const InterpreterFrame& frame, int32_t offset) {
    return frame.frame_pointer ? frame.stack.word_at(*frame.frame_pointer + offset) : std::nullopt;
  }

  uint64_t context(const jitdump::InterpretedMethod& method, uint64_t position) const {
    const uint64_t number = &method - table_.methods().data() + 1;
    return number << 32 | (position - method.bytecode_addr);
  }

  const jitdump::InterpreterLayout& layout_;
  jitdump::MethodTable table_;
};

}  // namespace

std::unique_ptr<VmFrames> open_hotspot_frames(const jitdump::Dump& dump) {
  const std::optional<jitdump::InterpreterLayout>& layout = dump.contents().interpreter;
  return layout ? std::make_unique<HotSpotFrames>(dump, *layout) : nullptr;
}

}  // namespace jitagent::runtimes
