#include "tools/unwind/unwinder.h"

#include <libelf.h>

namespace jitagent::unwind {
namespace {

// perf copies less than 64 KiB, so only a damaged table gets further.
constexpr size_t kMaxFrames = 8192;
// An address further past the copy than this is garbage, not the end of a large frame.
constexpr uint64_t kLargestFrame = uint64_t{8} << 20;

Ending why_unknown(const Value& value, const StackCopy& stack) {
  // A word can straddle the end.
  const bool past_copy = value.missing_addr && *value.missing_addr >= stack.runtime_addr &&
                         *value.missing_addr - stack.runtime_addr < kLargestFrame;
  return past_copy ? Ending::kStackCopy : Ending::kImplausible;
}

bool has_return_address_on_top(const StackCopy& stack, AddressSpace& space) {
  if (stack.bytes.size() < sizeof(uint64_t)) return false;
  const auto code = space.find(ByteReader(stack.bytes, {}, 0, stack.swapped).u64() - 1);
  return code && (code->function != nullptr || code->image != nullptr);
}

Bytes code_of(const symbols::ElfFile& file, const symbols::Symbol& symbol) {
  size_t file_size = 0;
  const char* contents = elf_rawfile(file.elf(), &file_size);
  for (const symbols::Segment& segment : file.segments()) {
    if (contents == nullptr || symbol.address - segment.elf_addr >= segment.file_size) continue;
    const uint64_t offset = segment.file_offset + (symbol.address - segment.elf_addr);
    if (offset >= file_size) break;
    return as_bytes(std::string_view(contents, file_size).substr(offset, symbol.size));
  }
  return {};
}

}  // namespace

Ending Unwinder::unwind(const perf_data::UserRegisters& sampled, Bytes stack, AddressSpace& space,
                        std::vector<uint64_t>& chain) {
  Registers registers;
  for (unsigned number = 0; number < machine_.perf_numbers.size(); ++number) {
    registers.set(number, sampled.get(machine_.perf_numbers[number]));
  }
  const StackCopy copy = {registers.get(machine_.sp).value_or(0), stack, sampled.values.swapped()};
  return unwind(registers, copy, space, chain);
}

Ending Unwinder::unwind(const Registers& innermost, const StackCopy& stack, AddressSpace& space,
                        std::vector<uint64_t>& chain) {
  chain.clear();
  Registers registers = innermost;
  for (bool interrupted = true; chain.size() < kMaxFrames;) {
    const std::optional<uint64_t> pc = registers.get(machine_.pc);
    if (!pc) return Ending::kImplausible;
    // A call can be a function's last instruction.
    const uint64_t address = interrupted ? *pc : *pc - 1;
    const std::optional<Code> code = space.find(address);
    if (code || chain.empty()) chain.push_back(address);
    if (!code) return Ending::kImplausible;

    // Native tables mark a thread's first frame by having no return address. Ours do that where
    // they know no rule.
    const bool is_native = code->image != nullptr;
    const std::optional<Rules>& rules = rules_at(*code, interrupted);
    if (!rules) return is_native ? Ending::kNoRule : Ending::kNoJitRule;
    if (rules->return_address.empty()) return is_native ? Ending::kRoot : Ending::kNoJitRule;
    const bool frameless =
        chain.size() == 1 && rules->may_be_frameless && has_return_address_on_top(stack, space);
    if (const auto ending =
            step(frameless ? frameless_rules() : *rules, stack, interrupted, registers))
      return *ending;
    interrupted = rules->signal_frame;
  }
  return Ending::kImplausible;
}

std::optional<Ending> Unwinder::step(const Rules& rules, const StackCopy& stack, bool interrupted,
                                     Registers& registers) const {
  const Value cfa = evaluate(rules.cfa, registers, std::nullopt, stack);
  if (!cfa.number) return why_unknown(cfa, stack);
  // Only code that was interrupted can have its return address in a register, and so no frame.
  const uint64_t sp = registers.get(machine_.sp).value_or(UINT64_MAX);
  const bool goes_up = *cfa.number > sp || (*cfa.number == sp && interrupted);
  if (!goes_up && !rules.signal_frame) return Ending::kImplausible;
  const Value return_address = evaluate(rules.return_address, registers, cfa.number, stack);
  if (!return_address.number) return why_unknown(return_address, stack);

  Registers caller = registers;
  caller.forget_all_but(machine_.callee_saved);
  caller.set(machine_.sp, cfa.number);
  for (const RegisterRule& rule : rules.registers) {
    const Value value = evaluate(rule.value, registers, cfa.number, stack);
    // In an epilogue, compilers leave the rule for a register standing after they have popped it.
    const bool popped = interrupted && value.missing_addr && *value.missing_addr < sp;
    caller.set(rule.number, popped ? registers.get(rule.number) : value.number);
  }
  caller.set(machine_.pc, *return_address.number & machine_.address_mask);
  registers = caller;
  return std::nullopt;
}

const std::optional<Rules>& Unwinder::rules_at(const Code& code, bool interrupted) {
  const void* owner = code.image != nullptr ? static_cast<const void*>(code.image) : code.function;
  const auto [entry, fresh] = known_rules_.try_emplace({owner, code.address, interrupted});
  if (fresh && code.image != nullptr) entry->second = find_native_rules(code, interrupted);
  if (fresh && code.function != nullptr) entry->second = find_jit_rules(code, interrupted);
  return entry->second;
}

std::optional<Rules> Unwinder::find_native_rules(const Code& code, bool interrupted) const {
  const symbols::ElfFile* file = code.image->elf();
  if (file == nullptr) return std::nullopt;
  if (auto rules = native_rules(file->module(), code.address, machine_)) return rules;

  const std::optional<symbols::Symbol> symbol = code.image->find_symbol(code.address);
  if (!symbol || machine_.elf_mach != EM_X86_64) return std::nullopt;
  return frame_pointer_rules(
      {code_of(*file, *symbol), code.address - symbol->address, interrupted});
}

std::optional<Rules> Unwinder::find_jit_rules(const Code& code, bool interrupted) const {
  const jitdump::Header& header = code.dump->header();
  const jitdump::Load load = code.dump->load_of(*code.function);
  const std::optional<jitdump::UnwindingInfo> table = code.dump->unwinding_of(*code.function);
  if (table && !table->eh_frame.empty()) {
    // perf puts the table behind the code, and its relative addresses count on that.
    const uint64_t table_addr = load.code_addr + (load.code_size + 7) / 8 * 8;
    try {
      return eh_frame_rules(ByteReader(table->eh_frame, code.dump->path(), 0, header.swapped),
                            table_addr, load.code_addr + code.address);
    } catch (const Error&) {
      return std::nullopt;  // counted as code without a rule
    }
  }
  if (machine_.elf_mach != EM_X86_64) return std::nullopt;
  // An empty table asks for frame pointers to be followed. An interpreter is many routines in one
  // body: it makes its calls from a frame, but may be interrupted while it builds one.
  const bool is_interpreter = code.function->kind == jitdump::CodeKind::kInterpreter;
  if (is_interpreter && interrupted) return std::nullopt;
  const bool vouched_for = table.has_value() || header.written_by_v8 ||
                           (is_interpreter && has_frame_pointer_prologue(load.code));
  return frame_pointer_rules({load.code, code.address, interrupted, vouched_for});
}

}  // namespace jitagent::unwind
