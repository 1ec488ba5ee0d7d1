// Turns a sample's registers and stack copy into machine frames.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tools/events/records.h"
#include "tools/unwind/code_address.h"

namespace jitagent::unwind {

struct MachineFrame {
  uint64_t runtime_addr =
      0;  // inside its current instruction: for a caller, the return address - 1
  bool interrupted = false;
  CodeAddress* code = nullptr;  // null where no code can run
  std::optional<uint64_t> frame_pointer;
  // What a runtime needs besides the address to name the frame, such as the method that its
  // interpreter runs. 0: nothing.
  uint64_t context = 0;
};

// The sampled process at the time of the sample.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;
  // Null where no code can run. The result lives as long as the frames that point to it.
  virtual CodeAddress* find(uint64_t runtime_addr, bool interrupted) = 0;
  virtual uint64_t time_ns() const { return 0; }
};

// Why a call chain goes no further.
enum class Ending : uint8_t {
  kRoot,
  kStackCopy,    // the rest lies beyond what was copied
  kNoJitRule,    // generated code has neither a table nor a frame pointer
  kNoRule,       // nor has native code, or its file is missing
  kImplausible,  // a rule led to something that cannot be a caller
};
inline constexpr size_t kEndingCount = 5;

// Keeps the rules of every address that it has seen, so images and dumps must outlive it.
class Unwinder {
 public:
  explicit Unwinder(const Machine& machine) : machine_(machine) {}

  // Replaces `frames`, innermost first. Stops rather than guess.
  Ending unwind(const Registers& innermost, const StackCopy& stack, AddressSpace& space,
                std::vector<MachineFrame>& frames);
  // The same for a sample. One that has no stack pointer starts at `pc`, and gets as far as its
  // stack copy or its link register leads.
  Ending unwind(const events::Sample& sample, uint64_t pc, AddressSpace& space,
                std::vector<MachineFrame>& frames);

 private:
  struct RulesKey {
    const void* owner;
    uint64_t address;
    bool interrupted;

    bool operator==(const RulesKey&) const = default;
  };
  struct RulesKeyHash {
    size_t operator()(const RulesKey& key) const {
      return reinterpret_cast<uintptr_t>(key.owner) * 31 + key.address;
    }
  };

  // Where a walk up the stack stands.
  struct Cursor {
    Registers registers;
    bool interrupted = true;
    uint64_t last_return_slot = 0;
    bool has_passed_program = false;  // a frame of one of the program's own functions
    std::string_view runtime_stub{};
  };

  const std::optional<Rules>& rules_at(CodeAddress& code, bool interrupted);
  // A blocked thread comes with only its program counter and its stack pointer.
  void derive_lost_registers(MachineFrame& frame, const Rules& rules, const StackCopy& stack,
                             AddressSpace& space, Registers& registers) const;
  static uint64_t context_of(const MachineFrame& frame, const Rules& rules, const StackCopy& stack,
                             uint64_t time_ns, const Cursor& cursor);
  // Moves to the caller, or says why there is none.
  std::optional<Ending> step(const Rules& rules, const StackCopy& stack, Cursor& cursor) const;

  const Machine& machine_;
  std::unordered_map<RulesKey, std::optional<Rules>, RulesKeyHash> known_rules_;
};

}  // namespace jitagent::unwind
