#include "libopagent/cfi/cfi.h"

namespace jitagent::opagent {
namespace {

constexpr int64_t kDataAlignment = -8;

enum Opcode : uint8_t {
  kAdvanceLoc1 = 0x02,
  kAdvanceLoc2 = 0x03,
  kAdvanceLoc4 = 0x04,
  kUndefined = 0x07,
  kSameValue = 0x08,
  kRegister = 0x09,
  kDefCfa = 0x0c,
  kDefCfaOffset = 0x0e,
  kDefCfaExpression = 0x0f,
  kExpression = 0x10,
  kValExpression = 0x16,
  kAdvanceLoc = 0x40,  // plus the distance
  kOffset = 0x80,      // plus the column
};

constexpr uint8_t kOpDeref = 0x06;
constexpr uint8_t kOpPlusUconst = 0x23;
constexpr uint8_t kOpBreg0 = 0x70;

// A register's rule in DWARF's terms.
struct Column {
  Opcode opcode = kUndefined;
  uint64_t operand = 0;             // of kOffset and kRegister
  op_unwind_value expression = {};  // of kExpression and kValExpression
};

// An architecture's registers, by their DWARF numbers.
struct Abi {
  uint8_t register_count;
  uint8_t stack_pointer;
  uint8_t frame_pointer;
  uint8_t return_address;  // the link register, or a column that stands for no register
  uint8_t pushed_by_call;  // bytes

  // Just after a call.
  constexpr Column first_return_address() const {
    return pushed_by_call != 0 ? Column{kOffset, 1} : Column{kSameValue};
  }
};

// In the order of Architecture.
constexpr Abi kAbis[] = {
    {16, OP_X86_64_RSP, OP_X86_64_RBP, 16, 8},
    {32, OP_AARCH64_SP, OP_AARCH64_FP, OP_AARCH64_LR, 0},
};

const Abi& abi_of(Architecture architecture) {
  return kAbis[static_cast<size_t>(architecture)];
}

bool operator==(const op_unwind_value& a, const op_unwind_value& b) {
  return a.source == b.source && a.reg == b.reg && a.offset == b.offset && a.addend == b.addend;
}

bool is_valid(const Abi& abi, const op_unwind_value& value) {
  return value.source <= OP_UNWIND_INDIRECT && value.reg < abi.register_count &&
         (value.source != OP_UNWIND_REGISTER || value.addend == 0);
}

bool is_known(const op_unwind_rule& rule) {
  return rule.stack_pointer.source != OP_UNWIND_UNKNOWN &&
         rule.return_address.source != OP_UNWIND_UNKNOWN &&
         rule.frame_pointer.source != OP_UNWIND_UNKNOWN;
}

// Whether DW_CFA_def_cfa can say it.
bool is_plain(const op_unwind_value& cfa) {
  return cfa.source == OP_UNWIND_REGISTER && cfa.offset >= 0;
}

// For a value that is loaded from `address`.
Column saved_at(const op_unwind_value& address, const op_unwind_value& cfa) {
  const bool in_register = address.source == OP_UNWIND_REGISTER;
  if (address.source == cfa.source && address.reg == cfa.reg &&
      (in_register || address.offset == cfa.offset)) {
    const int64_t from_cfa = int64_t{address.offset} + address.addend - cfa.offset - cfa.addend;
    if (from_cfa <= 0 && from_cfa % kDataAlignment == 0) {
      return {kOffset, static_cast<uint64_t>(from_cfa / kDataAlignment)};
    }
  }
  return {kExpression, 0, address};
}

Column to_column(uint8_t column, const op_unwind_value& value, const op_unwind_value& cfa) {
  if (value.source == OP_UNWIND_REGISTER && value.offset == 0) {
    return value.reg == column ? Column{kSameValue} : Column{kRegister, value.reg};
  }
  if (value.source == OP_UNWIND_INDIRECT) {
    return saved_at({OP_UNWIND_MEMORY, value.reg, value.offset, value.addend}, cfa);
  }
  if (value.source == OP_UNWIND_MEMORY && value.addend == 0) {
    return saved_at({OP_UNWIND_REGISTER, value.reg, value.offset, 0}, cfa);
  }
  return {kValExpression, 0, value};
}

// Writes only what differs from the row before.
class ProgramWriter {
 public:
  ProgramWriter(TableBuffer& out, const Abi& abi) : out_(out), abi_(abi) {}

  void add(const op_unwind_rule& rule) {
    advance_to(rule.begin);
    if (!is_known(rule)) {
      set_column(abi_.return_address, return_address_, Column{});
      return;
    }
    set_cfa(rule.stack_pointer);
    set_column(abi_.return_address, return_address_,
               to_column(abi_.return_address, rule.return_address, cfa_));
    set_column(abi_.frame_pointer, frame_pointer_,
               to_column(abi_.frame_pointer, rule.frame_pointer, cfa_));
  }

 private:
  void advance_to(uint32_t offset) {
    const uint32_t distance = offset - offset_;
    offset_ = offset;
    if (distance > UINT16_MAX) {
      out_.byte(kAdvanceLoc4);
      out_.put(distance);
    } else if (distance > UINT8_MAX) {
      out_.byte(kAdvanceLoc2);
      out_.put(static_cast<uint16_t>(distance));
    } else if (distance >= kAdvanceLoc) {
      out_.byte(kAdvanceLoc1);
      out_.byte(distance);
    } else if (distance > 0) {
      out_.byte(kAdvanceLoc | distance);
    }
  }

  void set_cfa(const op_unwind_value& cfa) {
    if (cfa == cfa_) return;
    if (!is_plain(cfa)) {
      out_.byte(kDefCfaExpression);
      write_expression(cfa);
    } else if (is_plain(cfa_) && cfa.reg == cfa_.reg) {
      out_.byte(kDefCfaOffset);
      out_.uleb(cfa.offset);
    } else {
      out_.byte(kDefCfa);
      out_.uleb(cfa.reg);
      out_.uleb(cfa.offset);
    }
    cfa_ = cfa;
  }

  void set_column(uint8_t column, Column& current, const Column& wanted) {
    if (wanted.opcode == current.opcode && wanted.operand == current.operand &&
        wanted.expression == current.expression) {
      return;
    }
    current = wanted;
    if (wanted.opcode == kOffset) {
      out_.byte(kOffset | column);
      out_.uleb(wanted.operand);
      return;
    }
    out_.byte(wanted.opcode);
    out_.uleb(column);
    if (wanted.opcode == kRegister) {
      out_.uleb(wanted.operand);
    } else if (wanted.opcode == kExpression || wanted.opcode == kValExpression) {
      write_expression(wanted.expression);
    }
  }

  void write_expression(const op_unwind_value& value) {
    const size_t length_at = out_.size();
    out_.byte(0);
    out_.byte(kOpBreg0 + value.reg);
    out_.sleb(value.offset);
    if (value.source != OP_UNWIND_REGISTER) out_.byte(kOpDeref);
    if (value.addend != 0) {
      out_.byte(kOpPlusUconst);
      out_.uleb(value.addend);
    }
    if (value.source == OP_UNWIND_INDIRECT) out_.byte(kOpDeref);
    out_.put_at(length_at, static_cast<uint8_t>(out_.size() - length_at - 1));
  }

  TableBuffer& out_;
  const Abi abi_;
  uint32_t offset_ = 0;
  op_unwind_value cfa_ = {OP_UNWIND_REGISTER, abi_.stack_pointer, abi_.pushed_by_call, 0};
  Column return_address_ = abi_.first_return_address();
  Column frame_pointer_ = {kSameValue};
};

}  // namespace

bool are_valid_rules(Architecture architecture, std::span<const op_unwind_rule> rules,
                     uint64_t code_size) {
  const Abi& abi = abi_of(architecture);
  if (rules.empty() || rules.front().begin != 0 || rules.back().begin >= code_size) return false;
  int64_t previous = -1;
  for (const op_unwind_rule& rule : rules) {
    if (rule.begin <= previous || !is_valid(abi, rule.stack_pointer) ||
        !is_valid(abi, rule.return_address) || !is_valid(abi, rule.frame_pointer)) {
      return false;
    }
    previous = rule.begin;
  }
  return true;
}

void write_cie(TableBuffer& out, Architecture architecture, AddressEncoding encoding) {
  const Abi& abi = abi_of(architecture);
  out.put<uint32_t>(kCieSize - 4);
  out.put<uint32_t>(0);  // marks a CIE
  out.byte(1);           // version
  for (const char letter : "zR") out.byte(letter);
  out.uleb(1);  // code alignment
  out.sleb(kDataAlignment);
  out.byte(abi.return_address);
  out.uleb(1);  // augmentation length
  out.put(encoding);

  out.byte(kDefCfa);
  out.uleb(abi.stack_pointer);
  out.uleb(abi.pushed_by_call);
  if (abi.first_return_address().opcode == kOffset) {
    out.byte(kOffset | abi.return_address);
    out.uleb(1);
  } else {
    out.byte(kSameValue);
    out.uleb(abi.return_address);
  }
  out.byte(kSameValue);
  out.uleb(abi.frame_pointer);
}

void write_cfi_program(TableBuffer& out, Architecture architecture,
                       std::span<const op_unwind_rule> rules) {
  ProgramWriter writer(out, abi_of(architecture));
  for (const op_unwind_rule& rule : rules) writer.add(rule);
}

}  // namespace jitagent::opagent
