#include "tools/jitdump/vm_facts.h"

#include <algorithm>
#include <array>

#include "include/libopagent.h"
#include "tools/jitdump/extension.h"

namespace jitagent::jitdump {

static_assert(static_cast<int>(Vm::Kind::kCoreClr) == OP_VM_CORECLR);
static_assert(static_cast<int>(Tier::Grade::kWrapper) == OP_TIER_WRAPPER);
static_assert(static_cast<int>(InterpreterLayout::Role::kFrameless) == OP_INTERPRETER_FRAMELESS);

std::string_view name_of(Vm::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"other", "hotspot", "jvm", "coreclr"};
  return kNames[static_cast<size_t>(kind)];
}

InterpreterLayout::Role InterpreterLayout::role_at(uint64_t runtime_addr) const {
  const auto found = std::partition_point(
      ranges.begin(), ranges.end(), [&](const Range& range) { return range.end <= runtime_addr; });
  return found != ranges.end() && found->begin <= runtime_addr ? found->role : Role::kBytecodes;
}

Vm read_vm(ByteReader payload) {
  Vm vm;
  const uint64_t kind = payload.uleb128();
  if (kind <= OP_VM_CORECLR) vm.kind = static_cast<Vm::Kind>(kind);
  vm.complete_since = payload.uleb128();
  vm.name = read_text(payload);
  vm.version = read_text(payload);
  return vm;
}

Tier read_tier(ByteReader payload) {
  Tier tier;
  const uint64_t grade = payload.uleb128();
  if (grade <= OP_TIER_WRAPPER) tier.grade = static_cast<Tier::Grade>(grade);
  tier.name = read_text(payload);
  return tier;
}

InterpreterLayout read_interpreter_layout(ByteReader payload) {
  InterpreterLayout layout;
  layout.method_slot = -static_cast<int32_t>(read_below(payload, INT32_MAX, "slot"));
  layout.position_slot = -static_cast<int32_t>(read_below(payload, INT32_MAX, "slot"));
  layout.method_register = static_cast<uint16_t>(read_below(payload, 1 << 16, "register"));
  layout.position_register = static_cast<uint16_t>(read_below(payload, 1 << 16, "register"));
  layout.return_barrier = payload.uleb128();
  layout.continuation_entry_size = read_below(payload, UINT32_MAX, "size");
  layout.ranges.resize(read_count(payload, 3, "ranges of the interpreter"));
  uint64_t previous_end = 0;
  for (InterpreterLayout::Range& range : layout.ranges) {
    range.begin = payload.uleb128();
    range.end = range.begin + payload.uleb128();
    if (range.begin < previous_end || range.end < range.begin) {
      payload.fail("the interpreter's ranges do not ascend");
    }
    previous_end = range.end;
    // A role of the future names nothing.
    range.role = static_cast<InterpreterLayout::Role>(
        std::min<uint64_t>(payload.uleb128(), OP_INTERPRETER_FRAMELESS));
  }
  return layout;
}

ThreadName read_thread_name(ByteReader payload, uint64_t time) {
  const uint32_t tid = read_below(payload, UINT32_MAX, "tid");
  return {tid, time, read_text(payload)};
}

}  // namespace jitagent::jitdump
