// Turns the registers and the stack copy of a `--call-graph dwarf` sample into a call chain.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tools/jitdump/dump.h"
#include "tools/perf_data/records.h"
#include "tools/symbols/native_image.h"
#include "tools/unwind/rules.h"

namespace jitagent::unwind {

// What runs at an address: native code, generated code, or, with all null, nobody knows what.
struct Code {
  symbols::NativeImage* image = nullptr;
  const jitdump::Dump* dump = nullptr;
  const jitdump::Body* function = nullptr;
  uint64_t address = 0;  // the ELF file's own, or an offset into the function
};

// The sampled process at the time of the sample.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;
  // Nothing where no code can run.
  virtual std::optional<Code> find(uint64_t runtime_addr) = 0;
};

// Why a call chain goes no further.
enum class Ending : uint8_t {
  kRoot,
  kStackCopy,    // the rest lies beyond what perf copied
  kNoJitRule,    // generated code has neither a table nor a frame pointer
  kNoRule,       // nor has native code, or its file is missing
  kImplausible,  // a rule led to something that cannot be a caller
};
inline constexpr size_t kEndingCount = 5;

// Keeps the rules of every address that it has seen, so images and dumps must outlive it.
class Unwinder {
 public:
  explicit Unwinder(const Machine& machine) : machine_(machine) {}

  // Replaces `chain` with an address inside the current instruction of each frame, innermost
  // first: for a caller, that is its return address - 1. Stops rather than guess.
  Ending unwind(const Registers& innermost, const StackCopy& stack, AddressSpace& space,
                std::vector<uint64_t>& chain);
  Ending unwind(const perf_data::UserRegisters& sampled, Bytes stack, AddressSpace& space,
                std::vector<uint64_t>& chain);

 private:
  struct Place {
    const void* owner;
    uint64_t address;
    bool interrupted;

    bool operator==(const Place&) const = default;
  };
  struct PlaceHash {
    size_t operator()(const Place& place) const {
      return reinterpret_cast<uintptr_t>(place.owner) * 31 + place.address;
    }
  };

  const std::optional<Rules>& rules_at(const Code& code, bool interrupted);
  std::optional<Rules> find_native_rules(const Code& code, bool interrupted) const;
  std::optional<Rules> find_jit_rules(const Code& code, bool interrupted) const;
  // Makes `registers` the caller's, or says why there is none.
  std::optional<Ending> step(const Rules& rules, const StackCopy& stack, bool interrupted,
                             Registers& registers) const;

  const Machine& machine_;
  std::unordered_map<Place, std::optional<Rules>, PlaceHash> known_rules_;
};

}  // namespace jitagent::unwind
