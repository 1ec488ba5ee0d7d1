// The JavaScript engine of Node.js, Deno and Chromium.
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {
namespace {

constexpr const char* kV8Files[] = {"node", "nodejs", "libnode.so*", "libv8.so*", "d8", "deno"};
constexpr const char* kV8Interpreter[] = {"BytecodeHandler:*", "Builtin:Interpreter*"};
constexpr const char* kV8Stubs[] = {"Builtin:*", "Stub:*"};

// V8 writes "JS:*name", where the marks after the colon give the tier. Gives those marks.
std::string_view v8_tier_marks(std::string_view name) {
  for (const std::string_view tag : {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"}) {
    if (!name.starts_with(tag)) continue;
    name.remove_prefix(tag.size());
    return name.substr(0, name.find_first_not_of("~^+*'"));
  }
  return name.substr(0, 0);
}

std::string stable_v8_name(std::string_view name) {
  const std::string_view marks = v8_tier_marks(name);
  return std::string(name).erase(marks.data() - name.data(), marks.size());
}

std::optional<Tier> v8_tier(const jitdump::Body& body) {
  const std::string_view marks = v8_tier_marks(body.name);
  if (marks.starts_with('~')) return Tier{"Ignition", Tier::Grade::kInterpreted};
  if (marks.starts_with('^')) return Tier{"Sparkplug", Tier::Grade::kBaseline};
  if (marks.starts_with('+')) return Tier{"Maglev", Tier::Grade::kOptimized};
  if (marks.starts_with('*')) return Tier{"TurboFan", Tier::Grade::kOptimized};
  return std::nullopt;
}

}  // namespace

extern constexpr Runtime kV8 = {
    .name = "V8",
    .files = kV8Files,
    .wrote = [](const jitdump::Dump& dump) { return dump.header().written_by_v8; },
    .interpreter_names = kV8Interpreter,
    .stub_names = kV8Stubs,
    .stable_name = stable_v8_name,
    .tier_by_name = v8_tier,
    .dump_header_has_wall_time = true,
    .without_prologue = WithoutPrologue::kHasFramePointer,
    .native_code_calls_in = true,
    .advice = {.write_dump = "Start node with --perf-prof."},
};

}  // namespace jitagent::runtimes
