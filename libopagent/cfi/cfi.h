// Turns unwinding rules into DWARF call frame information.
#pragma once

#include <cstdint>
#include <span>

#include "libopagent.h"
#include "libopagent/cfi/architecture.h"
#include "libopagent/cfi/table_buffer.h"

namespace jitagent::opagent {

// How an FDE names its code.
enum class AddressEncoding : uint8_t {
  kAbsolute = 0x04,  // DW_EH_PE_udata8
  kRelative = 0x1b,  // DW_EH_PE_pcrel | DW_EH_PE_sdata4
};

inline constexpr size_t kCieSize = 24;

bool are_valid_rules(Architecture architecture, std::span<const op_unwind_rule> rules,
                     uint64_t code_size);

// Appends a CIE that describes the state just after a call.
void write_cie(TableBuffer& out, Architecture architecture, AddressEncoding encoding);

// Appends the instructions that lead from the CIE's state through valid `rules`.
void write_cfi_program(TableBuffer& out, Architecture architecture,
                       std::span<const op_unwind_rule> rules);

}  // namespace jitagent::opagent
