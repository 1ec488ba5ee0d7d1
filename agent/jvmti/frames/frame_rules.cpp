#include "agent/jvmti/frames/frame_rules.h"

#include <algorithm>

#include "agent/jvmti/frames/aarch64/shapes.h"
#include "agent/jvmti/frames/x86_64/shapes.h"

namespace jitagent::jvmti::frames {

namespace {

// What each architecture's folder provides.
struct Shapes {
  RuleList (*method_rules)(CodeBytes code);
  RuleList (*interpreter_rules)(CodeBytes code);
  RuleList (*stub_rules)(std::string_view name, CodeBytes code);
};

// In the order of Architecture.
constexpr Shapes kShapes[] = {
    {x86_64::method_rules, x86_64::interpreter_rules, x86_64::stub_rules},
    {aarch64::method_rules, aarch64::interpreter_rules, aarch64::stub_rules},
};

}  // namespace

RuleList recognise_frames(Architecture architecture, op_code_kind kind, std::string_view name,
                          CodeBytes code) {
  if (code.empty() || code.size() > OP_MAX_CODE_SIZE) return {};
  const Shapes& shapes = kShapes[static_cast<size_t>(architecture)];
  RuleList rules = kind == OP_CODE_COMPILED      ? shapes.method_rules(code)
                   : kind == OP_CODE_INTERPRETER ? shapes.interpreter_rules(code)
                                                 : shapes.stub_rules(name, code);
  const bool says_anything = std::any_of(
      rules.begin(), rules.end(),
      [](const op_unwind_rule& rule) { return rule.return_address.source != OP_UNWIND_UNKNOWN; });
  if (!says_anything) rules.clear();
  return rules;
}

}  // namespace jitagent::jvmti::frames
