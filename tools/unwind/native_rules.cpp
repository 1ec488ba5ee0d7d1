#include <dwarf.h>
#include <elf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "tools/unwind/rules.h"

namespace jitagent::unwind {
namespace {

struct Free {
  void operator()(Dwarf_Frame* frame) const { std::free(frame); }
};
using Frame = std::unique_ptr<Dwarf_Frame, Free>;

Frame find_frame(decltype(dwfl_module_eh_cfi) table_of, Dwfl_Module* module, uint64_t elf_addr) {
  Dwarf_Addr bias = 0;
  Dwarf_CFI* table = table_of(module, &bias);
  Dwarf_Frame* frame = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, elf_addr - bias, &frame) != 0) return nullptr;
  return Frame(frame);
}

Expression to_expression(const Dwarf_Op* operations, size_t count) {
  Expression expression;
  for (const Dwarf_Op& operation : std::span(operations, count)) {
    expression.push_back({operation.atom, operation.number, operation.number2});
  }
  return expression;
}

// libdw describes where the value is.
Expression to_value(Expression location) {
  Operation& last = location.back();
  if (last.atom == DW_OP_stack_value) {
    location.pop_back();
  } else if (last.atom == DW_OP_regx) {
    last = {DW_OP_bregx, last.number, 0};
  } else {
    location.push_back({DW_OP_deref});
  }
  return location;
}

struct Column {
  Expression value;
  bool unchanged = false;
};

std::optional<Column> read_column(Dwarf_Frame* frame, int number) {
  Dwarf_Op room[3] = {};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, number, room, &operations, &count) != 0) return std::nullopt;
  if (count == 0) return Column{{}, operations == nullptr};
  return Column{to_value(to_expression(operations, count))};
}

}  // namespace

bool counts_from_frame_pointer(const Rules& rules, const Machine& machine) {
  const auto reads_it = [&](const Operation& operation) {
    return operation.atom == DW_OP_breg0 + machine.fp ||
           (operation.atom == DW_OP_bregx && operation.number == machine.fp);
  };
  // An interpreter links its frame before it saves the caller's stack pointer there.
  return std::ranges::any_of(rules.cfa, reads_it) ||
         std::ranges::any_of(rules.return_address, reads_it);
}

FramePointerSpan native_frame_pointer(Dwfl_Module* module, uint64_t elf_addr,
                                      const Machine& machine) {
  const Frame frame = find_frame(dwfl_module_eh_cfi, module, elf_addr);
  FramePointerSpan span = {elf_addr, elf_addr + 1};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (!frame || dwarf_frame_cfa(frame.get(), &operations, &count) != 0) return span;
  // libdw gives too early a start for a row that follows DW_CFA_restore_state.
  dwarf_frame_info(frame.get(), nullptr, &span.end, nullptr);
  Rules rules;
  rules.cfa = to_expression(operations, count);
  if (counts_from_frame_pointer(rules, machine)) return {span.begin, span.end, FramePointer::kSet};
  // x86-64 compilers count from the frame pointer as soon as it is set. Others only save it first.
  const auto saved =
      machine.elf_mach == EM_X86_64 ? Column() : read_column(frame.get(), machine.fp);
  if (saved && saved->value.empty()) span.state = FramePointer::kNotSet;
  return span;
}

std::optional<Rules> native_rules(Dwfl_Module* module, uint64_t elf_addr, const Machine& machine) {
  Frame frame = find_frame(dwfl_module_eh_cfi, module, elf_addr);
  if (!frame) frame = find_frame(dwfl_module_dwarf_cfi, module, elf_addr);
  if (!frame) return std::nullopt;
  Rules rules;
  const int return_column = dwarf_frame_info(frame.get(), nullptr, nullptr, &rules.signal_frame);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (return_column < 0 || dwarf_frame_cfa(frame.get(), &operations, &count) != 0) {
    return std::nullopt;
  }
  rules.cfa = to_expression(operations, count);

  const std::optional<Column> return_address = read_column(frame.get(), return_column);
  if (!return_address) return std::nullopt;
  rules.return_address = return_address->unchanged
                             ? Expression{{DW_OP_bregx, static_cast<uint64_t>(return_column), 0}}
                             : return_address->value;

  // libdw calls rbx undefined where a table says nothing of it, so the calling convention is left
  // to decide on every register that has no rule.
  for (size_t number = 0; number < machine.perf_numbers.size(); ++number) {
    if (number == machine.pc || number == machine.sp) continue;
    std::optional<Column> column = read_column(frame.get(), static_cast<int>(number));
    if (!column) return std::nullopt;
    if (!column->value.empty()) {
      rules.registers.push_back({static_cast<uint8_t>(number), std::move(column->value)});
    }
  }
  return rules;
}

}  // namespace jitagent::unwind
