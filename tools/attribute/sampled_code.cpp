#include "tools/attribute/sampled_code.h"

#include <fmt/core.h>

#include "tools/symbols/names.h"

namespace jitagent::attribute {

using profile::SourcePosition;
using profile::SymbolId;

void SampledCode::find_origins() {
  for (size_t i = 0; i < leaves_.size(); ++i) {
    const profile::Sample& sample = profile_.samples[i];
    const profile::Frame& frame = profile_.frames[profile_.stacks[sample.stack].frame];
    if (frame.symbol == SymbolId::kNone || origins_.contains(frame.symbol)) continue;
    const auto& [owner, leaf] = leaves_[i];
    const uint64_t offset = frame.address - profile_.symbols[frame.symbol].address;
    process::Validity validity;
    const Location location =
        locator_.locate(*owner, leaf.mode, leaf.address, sample.time_ns, validity);
    origins_.emplace(frame.symbol, Origin{owner, leaf.address - offset, sample.time_ns, location});
  }
  leaves_ = {};
}

profile::MachineCode SampledCode::code_of(SymbolId symbol) {
  const Origin& origin = origins_.at(symbol);
  const Location& location = origin.location;
  Bytes bytes;
  if (location.residence != nullptr) {
    bytes = location.dump->dump().load_of(location.dump->body_of(*location.residence)).code;
  } else if (location.kind == Location::Kind::kNative && location.symbol) {
    bytes = location.image->code_of(*location.symbol);
  }
  // A dump may leave the bytes out.
  return {origin.runtime_addr, bytes.size() == profile_.symbols[symbol].size ? bytes : Bytes()};
}

SourcePosition SampledCode::named(std::string_view raw_name,
                                  const runtimes::Runtime& runtime) const {
  SourcePosition position;
  position.function =
      runtime.stable_name(runtime.readable_name(symbols::demangle_native(raw_name)));
  position.short_name = runtime.short_name(position.function);
  return position;
}

std::vector<SourcePosition> SampledCode::source_at(SymbolId symbol, uint64_t offset) {
  const Location& location = origins_.at(symbol).location;
  std::vector<SourcePosition> positions;
  if (location.residence != nullptr) {
    std::vector<jitdump::SourceFrame> stack;
    location.dump->source_of(*location.residence).stack_at(offset, stack);
    if (!options_.inline_frames) stack.resize(1);
    if (stack.size() == 1 && stack[0].line == 0) return {};
    for (const jitdump::SourceFrame& level : stack) {
      SourcePosition& position =
          positions.emplace_back(named(level.name, location.dump->runtime()));
      position.file = level.file;
      position.line = level.line;
    }
  } else if (const symbols::ElfFile* elf = location.image->elf()) {
    if (const auto line = elf->line_at(location.symbol->address + offset)) {
      const profile::Function& function = profile_.functions[profile_.symbols[symbol].function];
      positions.push_back({function.name, function.short_name, line->file, line->line});
    }
  }
  return positions;
}

// A dump holds a body's bytes as of its load, and a runtime patches its calls later. The target is
// therefore what was at the address at that time.
std::string SampledCode::name_at(SymbolId symbol, uint64_t runtime_addr) {
  const Origin& origin = origins_.at(symbol);
  const jit_code::Residence* caller = origin.location.residence;
  process::Validity validity;
  const Location target =
      locator_.locate(*origin.process, events::CpuMode::kUser, runtime_addr,
                      caller != nullptr ? caller->load_ns : origin.time_ns, validity);
  SourcePosition name;
  uint64_t offset = 0;
  if (target.residence != nullptr) {
    name = named(target.dump->body_of(*target.residence).name, target.dump->runtime());
    offset = runtime_addr - target.residence->begin;
  } else if (target.symbol) {
    name = named(target.symbol->name, runtimes::generic());
    offset = target.elf_addr.value_or(runtime_addr) - target.symbol->address;
  }
  const std::string& shown = name.short_name.empty() ? name.function : name.short_name;
  return offset == 0 ? shown : fmt::format("{}+{:#x}", shown, offset);
}

}  // namespace jitagent::attribute
