#include "tools/attribute/user_stacks.h"

namespace jitagent::attribute {
namespace {

using events::CpuMode;
using events::UserRegisters;
using unwind::Ending;

Unwound outcome_of(Ending ending, const events::Sample& sample) {
  switch (ending) {
    case Ending::kRoot:
      return Unwound::kToRoot;
    case Ending::kStackCopy:
      return sample.user_stack.size() < sample.user_stack_room ? Unwound::kUnreadable
                                                               : Unwound::kCutByCopy;
    case Ending::kNoJitRule:
      return Unwound::kNoJitRule;
    case Ending::kNoRule:
      return Unwound::kNoNativeRule;
    case Ending::kImplausible:
      break;
  }
  return Unwound::kImplausible;
}

}  // namespace

Unwound UserStacks::complete(const events::Sample& sample, const process::Process& process,
                             events::CallChain& chain) {
  // Kernel threads have no user registers, and a guest's stack is not the one that was copied.
  const bool on_host = sample.mode == CpuMode::kUser || sample.mode == CpuMode::kKernel;
  const UserRegisters::Abi abi = sample.user_registers.abi;
  const bool has_copy = sample.user_stack_room != 0;
  if (!on_host || (!has_copy && abi == UserRegisters::kNone)) return Unwound::kNotTried;
  process_ = &process;
  time_ns_ = sample.time_ns;
  if (chain.has_user_part) {
    if (unwinder_ && abi != UserRegisters::k32Bit) supply_skipped_callers(sample, chain);
    return Unwound::kNotTried;
  }
  if (!has_copy || abi == UserRegisters::kNone) return Unwound::kNotTried;
  if (!unwinder_ || abi != UserRegisters::k64Bit) return Unwound::kUnsupported;

  const Ending ending = unwinder_->unwind(sample, sample.ip, *this, frames_);
  replace_user_leaf(chain);
  chain.recorded_depth = 0;  // neither the kernel's limit nor frame pointers ended this chain
  return outcome_of(ending, sample);
}

// Beside the kernel's chain, a small copy or the link register holds the callers that the frame
// pointer skips.
void UserStacks::supply_skipped_callers(const events::Sample& sample, events::CallChain& chain) {
  const auto leaf = std::ranges::find(chain.entries, CpuMode::kUser, &events::ChainEntry::mode);
  if (leaf == chain.entries.end()) return;
  Site& site = sites_.at(*process_, *leaf, time_ns_);
  if (sites_.frame_pointer_at(site, true) == unwind::FramePointer::kSet) return;
  unwinder_->unwind(sample, leaf->address, *this, frames_);
  frames_.resize(frames_until_chain_holds());
  // A table may lag behind its prologue, and then the link register only repeats the chain.
  if (sample.user_stack_room == 0 && frames_.size() > 1 && leaf + 1 != chain.entries.end() &&
      frames_[1].runtime_addr == leaf[1].address) {
    return;
  }
  // Naming only the few interpreted frames in the copy would split each method's callers in two.
  for (unwind::MachineFrame& frame : frames_) frame.code = nullptr;
  replace_user_leaf(chain);
}

// The kernel's chain goes on with the caller of the function that owns the sampled frame pointer.
// Counts the unwound frames up to that one; 0 if it is not among them.
size_t UserStacks::frames_until_chain_holds() {
  for (size_t index = 0; index < frames_.size(); ++index) {
    const unwind::MachineFrame& frame = frames_[index];
    if (frame.code == nullptr) break;
    // A native function that saves the register may have used it for anything since.
    const unwind::MachineFrame& callee = frames_[index - std::min<size_t>(index, 1)];
    if (callee.code->image != nullptr && frame.frame_pointer != callee.frame_pointer) break;
    const unwind::FramePointer state = sites_.frame_pointer_at(
        sites_.at(*process_, {.address = frame.runtime_addr, .interrupted = frame.interrupted},
                  time_ns_),
        frame.interrupted);
    if (state == unwind::FramePointer::kSet) return index + 1;
    // So may generated code that keeps no frame pointer, unless it is the frameless leaf.
    if (state == unwind::FramePointer::kUnknown ||
        (state == unwind::FramePointer::kNotKept && index > 0)) {
      break;
    }
  }
  return 0;
}

// Puts the unwound frames in the place of the innermost user entry, if there is one.
void UserStacks::replace_user_leaf(events::CallChain& chain) {
  std::vector<events::ChainEntry>& entries = chain.entries;
  if (frames_.empty()) return;
  const size_t first =
      std::ranges::find(entries, CpuMode::kUser, &events::ChainEntry::mode) - entries.begin();
  // A precise event's sampled address lies before the one in the registers.
  const uint64_t innermost = first == 0 ? entries[0].address : frames_[0].runtime_addr;
  const auto at = [&](size_t index) { return entries.begin() + static_cast<ptrdiff_t>(index); };
  entries.erase(at(first), at(std::min(first + 1, entries.size())));
  entries.insert(at(first), frames_.size(), {});
  for (size_t index = 0; index < frames_.size(); ++index) {
    entries[first + index] = {.address = frames_[index].runtime_addr,
                              .label = label_of(frames_[index]),
                              .interrupted = frames_[index].interrupted};
  }
  entries[first].address = innermost;
}

uint32_t UserStacks::label_of(const unwind::MachineFrame& frame) {
  const runtimes::VmFrames* vm = frame.code != nullptr ? frame.code->vm_frames : nullptr;
  if (vm == nullptr || !frame.code->is_in_interpreter() || !vm->knows_methods()) return 0;
  ++interpreted_frames_;
  unnamed_frames_ += frame.context == 0;
  return frame.context == 0 ? 0 : profile::index_of(sites_.in_context(*vm, frame.context)) + 1;
}

unwind::CodeAddress* UserStacks::find(uint64_t runtime_addr, bool interrupted) {
  Site& site =
      sites_.at(*process_, {.address = runtime_addr, .interrupted = interrupted}, time_ns_);
  return site.kind == Location::Kind::kElsewhere ? nullptr : &sites_.code_of(site);
}

}  // namespace jitagent::attribute
