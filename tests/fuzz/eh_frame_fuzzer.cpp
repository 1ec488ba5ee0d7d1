// Any bytes as a dump's unwinding table, and as code without one.
#include "tools/base/error.h"
#include "tools/unwind/prologue.h"

namespace jitagent::unwind {
namespace {

void follow(const std::optional<Rules>& rules, Bytes stack_bytes) {
  if (!rules) return;
  const StackCopy stack = {0, stack_bytes};
  Registers registers;
  for (unsigned number = 0; number <= x86_64::kRip; ++number) registers.set(number, 8 * number);
  const Value cfa = evaluate(rules->cfa, registers, std::nullopt, stack);
  evaluate(rules->return_address, registers, cfa.number, stack);
  for (const RegisterRule& rule : rules->registers) {
    registers.set(rule.number, evaluate(rule.value, registers, cfa.number, stack).number);
  }
}

}  // namespace
}  // namespace jitagent::unwind

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jitagent;
  const Bytes bytes(data, size);
  for (const auto& reader : {unwind::x86_64::kPrologueReader, unwind::aarch64::kPrologueReader}) {
    unwind::follow(reader.frame_pointer_rules({bytes, size / 2, size % 2 == 0}), bytes);
  }
  try {
    unwind::follow(unwind::eh_frame_rules(ByteReader(bytes), 0x1000, 0x100), bytes);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
