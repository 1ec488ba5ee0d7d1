#include "tools/unwind/expression.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <utility>

namespace jitagent::unwind {
namespace {

// Real expressions have a dozen operations at most.
constexpr size_t kMaxOperations = 64;

bool is_literal(uint8_t atom) {
  return atom >= DW_OP_lit0 && atom <= DW_OP_lit31;
}

bool is_constant(uint8_t atom) {
  return atom >= DW_OP_const1u && atom <= DW_OP_consts;
}

bool is_register_based(uint8_t atom) {
  return atom >= DW_OP_breg0 && atom <= DW_OP_breg31;
}

uint64_t read_constant(uint8_t atom, ByteReader& bytes) {
  switch (atom) {
    case DW_OP_const1u:
      return bytes.u8();
    case DW_OP_const1s:
      return static_cast<uint64_t>(bytes.read<int8_t>());
    case DW_OP_const2u:
      return bytes.u16();
    case DW_OP_const2s:
      return bytes.read<int16_t>();
    case DW_OP_const4u:
      return bytes.u32();
    case DW_OP_const4s:
      return bytes.read<int32_t>();
    case DW_OP_constu:
      return bytes.uleb128();
    case DW_OP_consts:
      return bytes.sleb128();
    default:
      return bytes.u64();
  }
}

std::optional<uint64_t> combine(uint8_t atom, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (atom) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_xor:
      return a ^ b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_shr:
      return b < 64 ? a >> b : 0;
    case DW_OP_eq:
      return a == b;
    case DW_OP_ne:
      return a != b;
    case DW_OP_lt:
      return signed_a < signed_b;
    case DW_OP_le:
      return signed_a <= signed_b;
    case DW_OP_gt:
      return signed_a > signed_b;
    case DW_OP_ge:
      return signed_a >= signed_b;
    default:
      return std::nullopt;
  }
}

bool has_no_operand(uint8_t atom) {
  return is_literal(atom) || atom == DW_OP_deref || atom == DW_OP_dup || atom == DW_OP_drop ||
         atom == DW_OP_swap || atom == DW_OP_nop || combine(atom, 0, 0).has_value();
}

class Evaluator {
 public:
  Evaluator(const Registers& registers, std::optional<uint64_t> cfa, const StackCopy& stack)
      : registers_(registers), cfa_(cfa), stack_(stack) {}

  Value run(const Expression& expression) {
    for (const Operation& operation : expression) {
      if (!apply(operation)) return {std::nullopt, read_addr_};
    }
    return depth_ == 0 ? Value() : Value{top(), read_addr_};
  }

 private:
  bool apply(const Operation& operation) {
    const uint8_t atom = operation.atom;
    if (atom == DW_OP_call_frame_cfa) return push(cfa_);
    if (atom == DW_OP_bregx) return push(registers_.get(operation.number), operation.number2);
    if (is_register_based(atom)) return push(registers_.get(atom - DW_OP_breg0), operation.number);
    if (is_literal(atom)) return push(atom - DW_OP_lit0);
    if (is_constant(atom)) return push(operation.number);
    if (atom == DW_OP_nop) return true;

    if (depth_ < 1) return false;
    if (atom == DW_OP_dup) return push(top());
    const uint64_t last = pop();
    if (atom == DW_OP_plus_uconst) return push(last, operation.number);
    if (atom == DW_OP_deref) return push(load(last));
    if (atom == DW_OP_drop) return true;

    if (depth_ < 1) return false;
    const uint64_t before_last = pop();
    if (atom == DW_OP_swap) return push(last) && push(before_last);
    return push(combine(atom, before_last, last));
  }

  std::optional<uint64_t> load(uint64_t addr) {
    read_addr_ = addr;
    return stack_.word_at(addr);
  }

  bool push(std::optional<uint64_t> value, uint64_t addend = 0) {
    if (!value || depth_ == values_.size()) return false;
    values_[depth_++] = *value + addend;
    return true;
  }
  uint64_t pop() { return values_[--depth_]; }
  uint64_t top() const { return values_[depth_ - 1]; }

  const Registers& registers_;
  std::optional<uint64_t> cfa_;
  const StackCopy& stack_;
  std::array<uint64_t, 8> values_{};
  size_t depth_ = 0;
  std::optional<uint64_t> read_addr_;
};

}  // namespace

Expression read_expression(ByteReader bytes) {
  Expression expression;
  while (!bytes.at_end()) {
    if (expression.size() == kMaxOperations) bytes.fail("an expression is too long");
    Operation& operation = expression.emplace_back();
    operation.atom = bytes.u8();
    if (is_constant(operation.atom)) {
      operation.number = read_constant(operation.atom, bytes);
    } else if (is_register_based(operation.atom)) {
      operation.number = bytes.sleb128();
    } else if (operation.atom == DW_OP_plus_uconst) {
      operation.number = bytes.uleb128();
    } else if (operation.atom == DW_OP_bregx) {
      operation.number = bytes.uleb128();
      operation.number2 = bytes.sleb128();
    } else if (!has_no_operand(operation.atom)) {
      bytes.fail(fmt::format("the DWARF operation {:#x} is not supported", operation.atom));
    }
  }
  return expression;
}

Value evaluate(const Expression& expression, const Registers& registers,
               std::optional<uint64_t> cfa, const StackCopy& stack) {
  // Nearly all rules have one of two forms: a register plus an offset, or a slot near the CFA.
  if (expression.size() == 1 && expression[0].atom == DW_OP_bregx) {
    const std::optional<uint64_t> base = registers.get(expression[0].number);
    return base ? Value{*base + expression[0].number2, std::nullopt} : Value();
  }
  if (cfa && expression.size() == 3 && expression[0].atom == DW_OP_call_frame_cfa &&
      expression[1].atom == DW_OP_plus_uconst && expression[2].atom == DW_OP_deref) {
    const uint64_t slot = *cfa + expression[1].number;
    return {stack.word_at(slot), slot};
  }
  return Evaluator(registers, cfa, stack).run(expression);
}

}  // namespace jitagent::unwind
