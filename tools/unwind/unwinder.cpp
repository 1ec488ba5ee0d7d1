#include "tools/unwind/unwinder.h"

#include <elf.h>

#include <array>

#include "tools/unwind/lost_frame_pointer.h"
#include "tools/unwind/lost_link_register.h"

namespace jitagent::unwind {
namespace {

// A stack copy is under 64 KiB, so only a damaged table gets further.
constexpr size_t kMaxFrames = 8192;
// An address further past the copy than this is garbage, not the end of a large frame.
constexpr uint64_t kLargestFrame = uint64_t{8} << 20;

// No real pointer leads into a copy that is placed here.
constexpr uint64_t kStandInStackPointer = uint64_t{1} << 62;

Ending why_unknown(const Value& value, const StackCopy& stack) {
  // A word can straddle the end.
  const bool past_copy = value.read_addr && *value.read_addr >= stack.runtime_addr &&
                         *value.read_addr - stack.runtime_addr < kLargestFrame &&
                         !stack.word_at(*value.read_addr);
  return past_copy ? Ending::kStackCopy : Ending::kImplausible;
}

bool has_return_address_on_top(const StackCopy& stack, AddressSpace& space) {
  const std::optional<uint64_t> top = stack.word_at(stack.runtime_addr);
  const CodeAddress* code = top ? space.find(*top - 1, false) : nullptr;
  return code != nullptr && (code->body != nullptr || code->image != nullptr);
}

}  // namespace

Ending Unwinder::unwind(const events::Sample& sample, uint64_t pc, AddressSpace& space,
                        std::vector<MachineFrame>& frames) {
  Registers registers;
  for (unsigned number = 0; number < machine_.perf_numbers.size(); ++number) {
    registers.set(number, sample.user_registers.get(machine_.perf_numbers[number]));
  }
  if (!registers.get(machine_.sp)) {
    registers.set(machine_.pc, pc);
    registers.set(machine_.sp, kStandInStackPointer);
  }
  const StackCopy copy = {registers.get(machine_.sp).value_or(0), sample.user_stack,
                          sample.user_registers.values.swapped()};
  return unwind(registers, copy, space, frames);
}

Ending Unwinder::unwind(const Registers& innermost, const StackCopy& stack, AddressSpace& space,
                        std::vector<MachineFrame>& frames) {
  frames.clear();
  for (Cursor cursor{innermost}; frames.size() < kMaxFrames;) {
    const std::optional<uint64_t> pc = cursor.registers.get(machine_.pc);
    if (!pc) return Ending::kImplausible;
    // A call can be a function's last instruction.
    const uint64_t address = cursor.interrupted ? *pc : *pc - 1;
    CodeAddress* code = space.find(address, cursor.interrupted);
    if (code != nullptr || frames.empty()) {
      frames.push_back({address, cursor.interrupted, code, cursor.registers.get(machine_.fp)});
    }
    if (code == nullptr) return Ending::kImplausible;

    // Native tables mark a thread's first frame by having no return address. Ours do that where
    // they know no rule.
    const bool is_native = code->image != nullptr;
    const std::optional<Rules>& rules = rules_at(*code, cursor.interrupted);
    if (!rules) return is_native ? Ending::kNoRule : Ending::kNoJitRule;
    if (rules->return_address.empty()) return is_native ? Ending::kRoot : Ending::kNoJitRule;
    if (!innermost.get(machine_.fp) && stack.runtime_addr != kStandInStackPointer) {
      derive_lost_registers(frames.back(), *rules, stack, space, cursor.registers);
    }
    if (code->is_in_interpreter() && code->vm_frames != nullptr) {
      frames.back().context = context_of(frames.back(), *rules, stack, space.time_ns(), cursor);
    }
    if (code->body != nullptr && !cursor.has_passed_program) {
      cursor.has_passed_program = code->kind != jitdump::CodeKind::kStub;
      if (!cursor.has_passed_program) cursor.runtime_stub = code->body->name;
    }
    const bool frameless =
        frames.size() == 1 && rules->may_be_frameless && has_return_address_on_top(stack, space);
    const std::optional<Ending> ending =
        frameless ? step(frameless_rules(), stack, cursor) : step(*rules, stack, cursor);
    if (ending) return *ending;
  }
  return Ending::kImplausible;
}

void Unwinder::derive_lost_registers(MachineFrame& frame, const Rules& rules,
                                     const StackCopy& stack, AddressSpace& space,
                                     Registers& registers) const {
  const std::optional<uint64_t> sp = registers.get(machine_.sp);
  if (machine_.elf_mach == EM_X86_64) {
    if (frame.frame_pointer || !counts_from_frame_pointer(rules, machine_)) return;
    frame.frame_pointer = derive_frame_pointer(*frame.code, rules, sp.value_or(0), stack, space);
    registers.set(machine_.fp, frame.frame_pointer);
  } else if (sp == stack.runtime_addr && !registers.get(aarch64::kLr) && frame.interrupted &&
             evaluate(rules.cfa, registers, std::nullopt, stack).number == sp) {
    registers.set(aarch64::kLr, derive_link_register(frame.runtime_addr, stack, machine_, space));
  }
}

uint64_t Unwinder::context_of(const MachineFrame& frame, const Rules& rules, const StackCopy& stack,
                              uint64_t time_ns, const Cursor& cursor) {
  // The frame pointer is the frame's own where the return address lies right above it.
  const Value cfa = evaluate(rules.cfa, cursor.registers, std::nullopt, stack);
  const Value return_address = evaluate(rules.return_address, cursor.registers, cfa.number, stack);
  const bool is_own = frame.frame_pointer && return_address.read_addr == *frame.frame_pointer + 8;
  return frame.code->vm_frames->context_of(
      {.runtime_addr = frame.runtime_addr,
       .time_ns = time_ns,
       .interrupted = frame.interrupted,
       .is_innermost = !cursor.has_passed_program,
       .frame_pointer = is_own ? frame.frame_pointer : std::nullopt,
       .runtime_stub = cursor.runtime_stub,
       .registers = cursor.registers,
       .stack = stack});
}

std::optional<Ending> Unwinder::step(const Rules& rules, const StackCopy& stack,
                                     Cursor& cursor) const {
  Registers& registers = cursor.registers;
  const Value cfa = evaluate(rules.cfa, registers, std::nullopt, stack);
  if (!cfa.number) return why_unknown(cfa, stack);
  const Value return_address = evaluate(rules.return_address, registers, cfa.number, stack);
  // Each step must go up the stack. Only code that was interrupted can have no frame at all. An
  // interpreter may let frames overlap, and then only its return addresses lie ever higher, or
  // are still in a register.
  const uint64_t sp = registers.get(machine_.sp).value_or(UINT64_MAX);
  const uint64_t return_slot = return_address.read_addr.value_or(0);
  const bool goes_up = *cfa.number > sp ||
                       (cursor.interrupted && (*cfa.number == sp || !return_address.read_addr)) ||
                       (return_slot > cursor.last_return_slot && return_slot >= sp);
  if (!goes_up && !rules.signal_frame) return Ending::kImplausible;
  if (!return_address.number) return why_unknown(return_address, stack);

  // All rules read the callee's registers, so none is changed until all have been evaluated.
  std::array<uint64_t, kRegisterCount> values;
  uint64_t known = 0;
  for (const RegisterRule& rule : rules.registers) {
    const Value value = evaluate(rule.value, registers, cfa.number, stack);
    // In an epilogue, compilers leave the rule for a register standing after they have popped it.
    const bool popped =
        cursor.interrupted && !value.number && value.read_addr && *value.read_addr < sp;
    const std::optional<uint64_t> number = popped ? registers.get(rule.number) : value.number;
    values[rule.number] = number.value_or(0);
    known |= uint64_t{number.has_value()} << rule.number;
  }
  registers.forget_all_but(machine_.callee_saved);
  registers.set(machine_.sp, cfa.number);
  for (const RegisterRule& rule : rules.registers) {
    const bool is_known = (known >> rule.number & 1) != 0;
    registers.set(rule.number, is_known ? std::optional(values[rule.number]) : std::nullopt);
  }
  registers.set(machine_.pc, *return_address.number & machine_.address_mask);
  cursor.interrupted = rules.signal_frame;
  cursor.last_return_slot = return_slot;
  return std::nullopt;
}

const std::optional<Rules>& Unwinder::rules_at(CodeAddress& code, bool interrupted) {
  if (!interrupted && code.call_rules != nullptr) return *code.call_rules;
  const void* owner = code.image != nullptr ? static_cast<const void*>(code.image) : code.body;
  const auto [entry, fresh] = known_rules_.try_emplace({owner, code.address, interrupted});
  if (fresh) entry->second = find_rules(code, interrupted, machine_);
  if (!interrupted) code.call_rules = &entry->second;
  return entry->second;
}

}  // namespace jitagent::unwind
