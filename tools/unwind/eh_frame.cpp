// Interprets the call frame information in a dump. libdw cannot do it: it wants an ELF file, and
// allocates as much as a damaged register number asks for.
#include <dwarf.h>
#include <fmt/core.h>

#include <map>

#include "tools/unwind/rules.h"

namespace jitagent::unwind {
namespace {

constexpr size_t kMaxRememberedStates = 16;
constexpr uint8_t kFormatBits = 0x0f;
constexpr uint8_t kOperandBits = 0x3f;

struct Cie {
  uint64_t code_alignment = 0;
  uint64_t data_alignment = 0;  // negative in two's complement, so that products may wrap
  uint64_t return_column = 0;
  uint8_t address_encoding = DW_EH_PE_absptr;
  bool has_augmentation_data = false;
  bool signal_frame = false;
  ByteReader instructions;
};

uint64_t read_encoded(ByteReader& reader, uint8_t encoding) {
  switch (encoding & kFormatBits) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return reader.u64();
    case DW_EH_PE_udata4:
      return reader.u32();
    case DW_EH_PE_sdata4:
      return reader.read<int32_t>();
    case DW_EH_PE_udata2:
      return reader.u16();
    case DW_EH_PE_sdata2:
      return reader.read<int16_t>();
    case DW_EH_PE_uleb128:
      return reader.uleb128();
    case DW_EH_PE_sleb128:
      return reader.sleb128();
    default:
      reader.fail(fmt::format("the pointer encoding {:#x} is unknown", encoding));
  }
}

Cie read_cie(ByteReader entry) {
  Cie cie;
  if (entry.u32() != 0) entry.fail("an FDE's CIE is none");
  const uint8_t version = entry.u8();
  const std::string_view augmentation = entry.c_string();
  cie.has_augmentation_data = augmentation.starts_with('z');
  if ((version != 1 && version != 3) || (!augmentation.empty() && !cie.has_augmentation_data)) {
    entry.fail("a CIE is of an unknown kind");
  }
  cie.code_alignment = entry.uleb128();
  cie.data_alignment = entry.sleb128();
  cie.return_column = version == 1 ? entry.u8() : entry.uleb128();
  if (cie.return_column >= kRegisterCount) entry.fail("the return address is in no known register");
  if (cie.has_augmentation_data) {
    ByteReader data = entry.slice(entry.uleb128());
    for (const char letter : augmentation.substr(1)) {
      if (letter == 'R') cie.address_encoding = data.u8();
      if (letter == 'L') data.u8();
      if (letter == 'P') read_encoded(data, data.u8());
      if (letter == 'S') cie.signal_frame = true;
    }
  }
  cie.instructions = entry;
  return cie;
}

// Runs a CIE's and an FDE's instructions up to one address.
class CfiProgram {
 public:
  CfiProgram(const Cie& cie, uint64_t target_offset) : cie_(cie), target_offset_(target_offset) {
    run(cie.instructions);
    initial_ = row_;
  }

  void run(ByteReader instructions) {
    while (!instructions.at_end() && offset_ <= target_offset_) execute(instructions);
  }

  Rules rules() const {
    Rules rules;
    rules.cfa = row_.cfa;
    rules.signal_frame = cie_.signal_frame;
    rules.return_address = in_register(cie_.return_column);
    for (const auto& [number, value] : row_.columns) {
      if (number == cie_.return_column) {
        rules.return_address = value;
      } else {
        rules.registers.push_back({static_cast<uint8_t>(number), value});
      }
    }
    return rules;
  }

 private:
  struct Row {
    Expression cfa;
    std::map<uint64_t, Expression> columns;
  };

  static Expression in_register(uint64_t number) { return {{DW_OP_bregx, number, 0}}; }

  static Expression loaded_from(Expression address) {
    address.push_back({DW_OP_deref});
    return address;
  }

  Expression near_cfa(uint64_t factored_offset) const {
    return {{DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, factored_offset * cie_.data_alignment}};
  }

  static Expression read_after_cfa(ByteReader& reader) {
    Expression expression = read_expression(reader.slice(reader.uleb128()));
    expression.insert(expression.begin(), {DW_OP_call_frame_cfa});
    return expression;
  }

  void execute(ByteReader& reader) {
    const uint8_t opcode = reader.u8();
    const uint8_t operand = opcode & kOperandBits;
    switch (opcode - operand) {
      case DW_CFA_advance_loc:
        return advance(operand);
      case DW_CFA_offset:
        return set(operand, loaded_from(near_cfa(reader.uleb128())));
      case DW_CFA_restore:
        return restore(operand);
      default:
        if (!execute_row_change(opcode, reader) && !execute_cfa_rule(opcode, reader)) {
          execute_register_rule(opcode, reader);
        }
    }
  }

  bool execute_row_change(uint8_t opcode, ByteReader& reader) {
    switch (opcode) {
      case DW_CFA_advance_loc1:
        advance(reader.u8());
        return true;
      case DW_CFA_advance_loc2:
        advance(reader.u16());
        return true;
      case DW_CFA_advance_loc4:
        advance(reader.u32());
        return true;
      case DW_CFA_remember_state:
        if (remembered_.size() == kMaxRememberedStates) reader.fail("too many states are kept");
        remembered_.push_back(row_);
        return true;
      case DW_CFA_restore_state:
        if (remembered_.empty()) reader.fail("no state is kept that could be restored");
        row_ = std::move(remembered_.back());
        remembered_.pop_back();
        return true;
      case DW_CFA_GNU_args_size:
        reader.uleb128();
        return true;
      default:
        // Signatures are masked off every return address, signed or not.
        return opcode == DW_CFA_nop || opcode == DW_CFA_AARCH64_negate_ra_state;
    }
  }

  bool execute_cfa_rule(uint8_t opcode, ByteReader& reader) {
    switch (opcode) {
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_sf:
        row_.cfa = in_register(reader.uleb128());
        row_.cfa[0].number2 = read_cfa_offset(opcode == DW_CFA_def_cfa_sf, reader);
        return true;
      case DW_CFA_def_cfa_register:
        plain_cfa(reader).number = reader.uleb128();
        return true;
      case DW_CFA_def_cfa_offset:
      case DW_CFA_def_cfa_offset_sf:
        plain_cfa(reader).number2 = read_cfa_offset(opcode == DW_CFA_def_cfa_offset_sf, reader);
        return true;
      case DW_CFA_def_cfa_expression:
        row_.cfa = read_expression(reader.slice(reader.uleb128()));
        return true;
      default:
        return false;
    }
  }

  void execute_register_rule(uint8_t opcode, ByteReader& reader) {
    const uint64_t number = reader.uleb128();
    switch (opcode) {
      case DW_CFA_offset_extended:
        return set(number, loaded_from(near_cfa(reader.uleb128())));
      case DW_CFA_offset_extended_sf:
        return set(number, loaded_from(near_cfa(reader.sleb128())));
      case DW_CFA_val_offset:
        return set(number, near_cfa(reader.uleb128()));
      case DW_CFA_val_offset_sf:
        return set(number, near_cfa(reader.sleb128()));
      case DW_CFA_expression:
        return set(number, loaded_from(read_after_cfa(reader)));
      case DW_CFA_val_expression:
        return set(number, read_after_cfa(reader));
      case DW_CFA_register:
        return set(number, in_register(reader.uleb128()));
      case DW_CFA_same_value:
        return set(number, in_register(number));
      case DW_CFA_undefined:
        return set(number, {});
      case DW_CFA_restore_extended:
        return restore(number);
      default:
        reader.fail(fmt::format("the call frame instruction {:#x} is not supported", opcode));
    }
  }

  uint64_t read_cfa_offset(bool factored, ByteReader& reader) const {
    return factored ? static_cast<uint64_t>(reader.sleb128()) * cie_.data_alignment
                    : reader.uleb128();
  }

  Operation& plain_cfa(const ByteReader& reader) {
    if (row_.cfa.size() != 1 || row_.cfa[0].atom != DW_OP_bregx) {
      reader.fail("the CFA is no register plus an offset");
    }
    return row_.cfa[0];
  }

  void advance(uint64_t factored_distance) { offset_ += factored_distance * cie_.code_alignment; }

  void set(uint64_t number, Expression value) {
    if (number < kRegisterCount) row_.columns[number] = std::move(value);
  }

  void restore(uint64_t number) {
    row_.columns.erase(number);
    const auto initial = initial_.columns.find(number);
    if (initial != initial_.columns.end()) row_.columns.insert(*initial);
  }

  const Cie& cie_;
  const uint64_t target_offset_;
  uint64_t offset_ = 0;
  Row row_;
  Row initial_;
  std::vector<Row> remembered_;
};

}  // namespace

std::optional<Rules> eh_frame_rules(ByteReader eh_frame, uint64_t section_addr, uint64_t addr) {
  const ByteReader section = eh_frame;
  const auto position_of = [&section](const ByteReader& reader) {
    return reader.file_offset() - section.file_offset();
  };

  while (eh_frame.remaining() >= sizeof(uint32_t)) {
    ByteReader entry = eh_frame.slice(eh_frame.u32());
    if (entry.at_end()) break;
    const uint64_t id_position = position_of(entry);
    const uint32_t cie_distance = entry.u32();
    if (cie_distance == 0) continue;

    ByteReader at_cie = section;
    at_cie.skip(id_position - cie_distance);
    const Cie cie = read_cie(at_cie.slice(at_cie.u32()));
    const uint8_t relative_to = cie.address_encoding & ~kFormatBits;
    if (relative_to != DW_EH_PE_absptr && relative_to != DW_EH_PE_pcrel) {
      entry.fail("an FDE's address is relative to something unknown");
    }
    uint64_t begin = relative_to == DW_EH_PE_pcrel ? section_addr + position_of(entry) : 0;
    begin += read_encoded(entry, cie.address_encoding);
    if (addr - begin >= read_encoded(entry, cie.address_encoding)) continue;

    if (cie.has_augmentation_data) entry.skip(entry.uleb128());
    CfiProgram program(cie, addr - begin);
    program.run(entry);
    return program.rules();
  }
  return std::nullopt;
}

}  // namespace jitagent::unwind
