// Any bytes as a dump. Once it has opened, nothing may fail any more.
#include <cstdlib>

#include "tools/dump/source_map.h"
#include "tools/inspect/check.h"

namespace jitagent {
namespace {

void use_function(const dump::Dump& dump, const dump::Function& function) {
  if (function.runtime_addr + function.size < function.runtime_addr) std::abort();
  if (function.unload_time < function.load_time) std::abort();
  dump.load_of(function);
  dump.unwinding_of(function);

  const dump::SourceMap source(dump, function);
  std::vector<dump::SourceFrame> stack;
  uint64_t previous_end = 0;
  for (const dump::LineRange& line : source.lines()) {
    if (line.begin < previous_end || line.end <= line.begin || line.end > function.size)
      std::abort();
    if (source.line_at(line.begin) != &line) std::abort();
    previous_end = line.end;
  }
  for (const dump::InlineStacks::Range& range : source.inline_stacks().ranges) {
    source.stack_at(range.begin, stack);
    if (stack.empty() || stack.size() > dump::kMaxInlineDepth) std::abort();
  }
}

}  // namespace
}  // namespace jitagent

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jitagent;
  std::optional<dump::Dump> dump;
  try {
    dump.emplace(InputFile::from_bytes("fuzz.dump", {data, size}));
  } catch (const Error&) {
    return 0;
  }
  dump->warnings();
  for (const dump::Function& function : dump->functions()) use_function(*dump, function);
  inspect::check(*dump);
  return 0;
}
