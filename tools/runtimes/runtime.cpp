#include "tools/runtimes/runtime.h"

#include <fnmatch.h>

#include <algorithm>

#include "tools/events/records.h"

namespace jitagent::runtimes {

bool matches_any(Patterns patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    // Most names fail on the pattern's literal start, which is far cheaper to compare.
    return text.starts_with(pattern.substr(0, pattern.find_first_of("*?[\\"))) &&
           fnmatch(pattern.data(), std::string(text).c_str(), 0) == 0;
  });
}

ThreadRole Runtime::role_of(std::string_view thread_name) const {
  if (matches_any(compiler_threads, thread_name)) return ThreadRole::kCompiler;
  return matches_any(gc_threads, thread_name) ? ThreadRole::kGc : ThreadRole::kApplication;
}

jitdump::CodeKind Runtime::kind_of(const jitdump::Body& body) const {
  using jitdump::CodeKind;
  if (body.kind != CodeKind::kCompiled) return body.kind;
  if (matches_any(interpreter_names, body.name)) return CodeKind::kInterpreter;
  return matches_any(stub_names, body.name) ? CodeKind::kStub : CodeKind::kCompiled;
}

std::optional<Tier> Runtime::tier_of(const jitdump::Body& body, jitdump::CodeKind kind) const {
  using Stated = jitdump::Tier::Grade;
  if (kind == jitdump::CodeKind::kInterpreter) return Tier::interpreted();
  if (body.tier.name.empty()) return tier_by_name(body);
  return Tier{std::string(body.tier.name),
              body.tier.grade == Stated::kBaseline  ? Tier::Grade::kBaseline
              : body.tier.grade == Stated::kWrapper ? Tier::Grade::kWrapper
                                                    : Tier::Grade::kOptimized};
}

bool Runtime::is_prefix_of(std::string_view kernel_name, std::string_view whole_name) {
  return kernel_name.size() == events::kCommLength && whole_name.starts_with(kernel_name);
}

}  // namespace jitagent::runtimes
