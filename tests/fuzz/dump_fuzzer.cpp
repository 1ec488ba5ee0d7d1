// Any bytes as a dump. Once it has opened, nothing may fail any more.
#include <cstdlib>

#include "tools/inspect/check.h"
#include "tools/jitdump/method_table.h"
#include "tools/jitdump/source_map.h"

namespace jitagent {
namespace {

void use_function(const jitdump::Dump& dump, const jitdump::Body& function) {
  if (function.runtime_addr + function.size < function.runtime_addr) std::abort();
  if (function.unload_time < function.load_time) std::abort();
  dump.load_of(function);
  dump.unwinding_of(function);

  const jitdump::SourceMap source(dump, function);
  std::vector<jitdump::SourceFrame> stack;
  uint64_t previous_end = 0;
  for (const jitdump::LineRange& line : source.lines()) {
    if (line.begin < previous_end || line.end <= line.begin || line.end > function.size)
      std::abort();
    if (source.line_at(line.begin) != &line) std::abort();
    previous_end = line.end;
  }
  for (const jitdump::InlineStacks::Range& range : source.inline_stacks().ranges) {
    source.stack_at(range.begin, stack);
    if (stack.empty() || stack.size() > jitdump::kMaxInlineDepth) std::abort();
  }
}

void use_vm_facts(const jitdump::Dump& dump) {
  const jitdump::MethodTable table(dump);
  for (const jitdump::InterpretedMethod& method : table.methods()) {
    const jitdump::InterpretedMethod* found = table.find(method.id, method.load_time);
    if (found == nullptr ? !table.damage() : found->id != method.id) std::abort();
    for (const uint64_t offset : {0U, method.bytecode_size / 2, method.bytecode_size}) {
      const jitdump::SourceFrame frame = table.frame_at(method, method.bytecode_addr + offset);
      if (frame.name != method.name || frame.file.size() > dump.file().bytes().size()) std::abort();
    }
  }
  if (const auto& layout = dump.contents().interpreter) {
    for (const jitdump::InterpreterLayout::Range& range : layout->ranges) {
      if (range.begin != range.end && layout->role_at(range.begin) != range.role) std::abort();
    }
  }
}

}  // namespace
}  // namespace jitagent

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jitagent;
  std::optional<jitdump::Dump> dump;
  try {
    dump.emplace(InputFile::from_bytes("fuzz.dump", {data, size}));
  } catch (const Error&) {
    return 0;
  }
  dump->warnings();
  for (const jitdump::Body& function : dump->bodies()) use_function(*dump, function);
  use_vm_facts(*dump);
  inspect::check(*dump);
  return 0;
}
