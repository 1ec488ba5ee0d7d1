// The part of DWARF's expression language that call frame information uses.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tools/base/byte_reader.h"
#include "tools/unwind/machine.h"

namespace jitagent::unwind {

// As libdw decodes one: a DW_OP_ code and its operands, sign-extended where they are signed.
struct Operation {
  uint8_t atom = 0;
  uint64_t number = 0;
  uint64_t number2 = 0;

  bool operator==(const Operation&) const = default;
};

// Computes a value, never a location. An empty one computes nothing.
using Expression = std::vector<Operation>;

// Throws an Error for an operation that evaluate() does not know.
Expression read_expression(ByteReader bytes);

using events::StackCopy;

struct Value {
  std::optional<uint64_t> number;
  // The last address that was read. Without a number, the copy does not hold it.
  std::optional<uint64_t> read_addr;
};

// `cfa` is what DW_OP_call_frame_cfa gives.
Value evaluate(const Expression& expression, const Registers& registers,
               std::optional<uint64_t> cfa, const StackCopy& stack);

}  // namespace jitagent::unwind
