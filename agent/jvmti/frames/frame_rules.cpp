#include "agent/jvmti/frames/frame_rules.h"

#include <algorithm>

#include "agent/jvmti/frames/x86_64/shapes.h"

namespace jitagent::jvmti::frames {

Rules recognise_frames(op_code_kind kind, std::string_view name, std::span<const uint8_t> code) {
  if (code.empty() || code.size() > OP_MAX_CODE_SIZE) return {};
  Rules rules = kind == OP_CODE_COMPILED      ? x86_64::method_rules(code)
                : kind == OP_CODE_INTERPRETER ? x86_64::interpreter_rules(code)
                                              : x86_64::stub_rules(name, code);
  const bool says_anything = std::any_of(
      rules.begin(), rules.end(),
      [](const op_unwind_rule& rule) { return rule.return_address.source != OP_UNWIND_UNKNOWN; });
  if (!says_anything) rules.clear();
  return rules;
}

}  // namespace jitagent::jvmti::frames
