// CoreCLR, with our agent or with the runtime's own dump.
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {
namespace {

// A single-file application has the runtime linked in, but maps its code like any other.
constexpr const char* kDotnetFiles[] = {"dotnet", "libcoreclr.so", "libjitagent_clr.so",
                                        "memfd:doublemapper"};
constexpr const char* kDotnetStubs[] = {"stub<*"};
constexpr const char* kDotnetGcThreads[] = {".NET BGC", ".NET Server GC"};
constexpr const char* kDotnetCompilerThreads[] = {".NET Tiered*"};

// The runtime writes "void [assembly] Type::Method()[OptimizedTier1]". Gives the last part.
std::string_view dotnet_tier_mark(std::string_view name) {
  const size_t end = name.rfind(")[");
  const bool marked = name.ends_with(']') && end != std::string_view::npos && name.find("::") < end;
  return marked ? name.substr(end + 1) : "";
}

std::string stable_dotnet_name(std::string_view name) {
  return std::string(name.substr(0, name.size() - dotnet_tier_mark(name).size()));
}

std::string short_dotnet_name(std::string_view name) {
  const std::string qualified = symbols::bare_name(stable_dotnet_name(name));
  // The runtime's own names have the method after "::", ours after a dot.
  const size_t method = qualified.rfind("::");
  if (method == std::string::npos) return symbols::last_two_parts(qualified, ".");
  return qualified.substr(qualified.rfind('.', method) + 1);
}

std::optional<Tier> dotnet_tier(const jitdump::Body& body) {
  const std::string_view mark = dotnet_tier_mark(body.name);
  if (mark.empty()) return std::nullopt;
  const std::string_view name = mark.substr(1, mark.size() - 2);
  const bool optimized = name.starts_with("Optimized") || name.ends_with("TierOptimized");
  return Tier{std::string(name), optimized ? Tier::Grade::kOptimized : Tier::Grade::kBaseline};
}

}  // namespace

extern constexpr Runtime kDotnet = {
    .name = ".NET",
    .files = kDotnetFiles,
    .wrote = is_dump_of<jitdump::Vm::Kind::kCoreClr>,
    .stub_names = kDotnetStubs,
    .stable_name = stable_dotnet_name,
    .short_name = short_dotnet_name,
    .tier_by_name = dotnet_tier,
    .gc_threads = kDotnetGcThreads,
    .compiler_threads = kDotnetCompilerThreads,
    .without_prologue = WithoutPrologue::kNoFramePointer,
    .native_code_calls_in = true,
    .advice = {.write_dump = "Start it with `jitagent record`, or set DOTNET_PerfMapEnabled=1.",
               .write_dump_under_record =
                   ".NET loads the agent only when it starts: name the command after "
                   "`jitagent record --`, and let it keep its CORECLR_ variables."},
};

}  // namespace jitagent::runtimes
