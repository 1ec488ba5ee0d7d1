// The stack starts with the caller's frame record, and so with the caller's own return address:
//
//   outer:   bl caller     <- comes before that return address, and names the caller
//   caller:  bl waiting    <- comes before the address that we are looking for
#include "tools/unwind/lost_link_register.h"

#include "tools/unwind/aarch64_instruction.h"

namespace jitagent::unwind {
namespace {

using aarch64::Instruction;
using aarch64::kWord;

// In instructions. The functions around a system call are short.
constexpr size_t kReach = 128;

Bytes code_at(uint64_t runtime_addr, AddressSpace& space) {
  const CodeAddress* code = space.find(runtime_addr, /*interrupted=*/true);
  if (code == nullptr) return {};
  if (code->image != nullptr) return code->image->code_of({"", code->address, kReach * kWord});
  if (code->body == nullptr) return {};
  const Bytes all = code->dump->load_of(*code->body).code;
  return all.subspan(std::min<uint64_t>(code->address, all.size()));
}

bool runs_straight_to(uint64_t start, uint64_t pc, AddressSpace& space) {
  if (pc - start >= kReach * kWord) return false;
  const Bytes code = code_at(start, space);
  for (size_t index = 0; index < (pc - start) / kWord; ++index) {
    if (Instruction(code, index).leaves()) return false;
  }
  return !code.empty();
}

// The return address of the function's one call that leads to `pc`. A function that jumps may have
// handed its place on the stack to another.
std::optional<uint64_t> find_call(uint64_t function, uint64_t pc, AddressSpace& space) {
  const Bytes code = code_at(function, space);
  std::optional<uint64_t> found;
  bool has_frame = false;
  for (size_t index = 0; index < kReach; ++index) {
    const Instruction next(code, index);
    const bool is_past_end =
        index * kWord >= code.size() || (next.saves_record() && std::exchange(has_frame, true));
    if (is_past_end) return found;
    if (next.jumps() || (next.leaves() && !has_frame)) break;
    const uint64_t address = function + index * kWord;
    const std::optional<int64_t> distance = next.call_distance();
    if (!distance || !runs_straight_to(address + *distance, pc, space)) continue;
    if (std::exchange(found, address + kWord)) break;
  }
  return std::nullopt;
}

bool has_record_on_top(uint64_t return_address, const StackCopy& stack, const Machine& machine,
                       AddressSpace& space) {
  const CodeAddress* code = space.find(return_address - 1, /*interrupted=*/false);
  const std::optional<Rules> rules =
      code != nullptr ? find_rules(*code, false, machine) : std::nullopt;
  if (!rules) return false;
  Registers registers;
  registers.set(machine.sp, stack.runtime_addr);
  const Value cfa = evaluate(rules->cfa, registers, std::nullopt, stack);
  return evaluate(rules->return_address, registers, cfa.number, stack).read_addr ==
         stack.runtime_addr + 8;
}

}  // namespace

std::optional<uint64_t> derive_link_register(uint64_t pc, const StackCopy& stack,
                                             const Machine& machine, AddressSpace& space) {
  const std::optional<uint64_t> saved = stack.word_at(stack.runtime_addr + 8);
  if (!saved) return std::nullopt;
  const uint64_t outer_call = (*saved & machine.address_mask) - kWord;
  const std::optional<int64_t> distance =
      Instruction(code_at(outer_call, space), 0).call_distance();
  const std::optional<uint64_t> found =
      distance ? find_call(outer_call + *distance, pc, space) : std::nullopt;
  return found && has_record_on_top(*found, stack, machine, space) ? found : std::nullopt;
}

}  // namespace jitagent::unwind
