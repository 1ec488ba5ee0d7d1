#include "agent/jvmti/frames/table_maker.h"

#include "agent/jvmti/frames/frame_rules.h"

namespace jitagent::jvmti::frames {

const op_unwind_table* TableMaker::make(const op_function& function) {
  if (!opagent::kHostArchitecture) return nullptr;
  const RuleList rules = recognise_frames(
      *opagent::kHostArchitecture, static_cast<op_code_kind>(function.kind), function.name,
      {static_cast<const uint8_t*>(function.code), size_t(function.code_size)});
  if (buffer_.size() < OP_UNWIND_BUFFER_SIZE(rules.size())) {
    buffer_.resize(OP_UNWIND_BUFFER_SIZE(rules.size()));
  }
  table_.size = sizeof table_;
  if (rules.empty() ||
      op_encode_unwind_table(function.vma, function.code_size, rules.data(), rules.size(),
                             buffer_.data(), buffer_.size(), &table_) != 0) {
    ++(function.kind == OP_CODE_COMPILED ? counts_.unknown_methods : counts_.unknown_stubs);
    return nullptr;
  }
  ++counts_.tables;
  return &table_;
}

}  // namespace jitagent::jvmti::frames
