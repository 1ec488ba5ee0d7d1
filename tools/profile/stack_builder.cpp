#include "tools/profile/stack_builder.h"

namespace jitagent::profile {
namespace {

using attribute::Location;

Rooting extended(Rooting rooting, Location::Kind kind) {
  const bool jit = kind == Location::Kind::kJit || kind == Location::Kind::kPerfMap;
  if (rooting == Rooting::kNothingKnown && kind == Location::Kind::kNative) return Rooting::kNative;
  if (rooting == Rooting::kNothingKnown && jit) return Rooting::kJitAlone;
  if (rooting == Rooting::kNative && jit) return Rooting::kJitBelowNative;
  return rooting;
}

}  // namespace

StackBuilder::StackBuilder(attribute::Locator& locator, FrameNamer& namer, Interner& interner)
    : locator_(locator), namer_(namer), interner_(interner) {}

BuiltStack StackBuilder::build(const attribute::Thread& thread, ThreadRole role, uint64_t time_ns,
                               std::span<const MachineFrame> innermost_first) {
  if (thread.index >= last_stacks_.size()) last_stacks_.resize(thread.index + 1);
  std::vector<Level>& levels = last_stacks_[thread.index];

  auto frame = innermost_first.rbegin();
  size_t shared = 0;
  while (frame != innermost_first.rend() && shared < levels.size() &&
         levels[shared].frame == *frame && levels[shared].validity.contains(time_ns)) {
    ++shared;
    ++frame;
  }
  levels.resize(shared);

  Level level = levels.empty() ? Level() : levels.back();
  for (; frame != innermost_first.rend(); ++frame) {
    const Site& site = site_at(*thread.process, role, *frame, time_ns);
    StackId stack = level.built.stack;
    for (uint32_t i = 0; i < site.frame_count; ++i) {
      stack = interner_.stack(stack, site_frames_[site.first_frame + i]);
    }
    level.frame = *frame;
    level.validity.narrow_to(site.validity);
    level.built = {stack, extended(level.built.rooting, site.kind), site.problem, site.late};
    levels.push_back(level);
  }
  return level.built;
}

const StackBuilder::Site& StackBuilder::site_at(const attribute::Process& process, ThreadRole role,
                                                const MachineFrame& frame, uint64_t time_ns) {
  Site& site = sites_[site_index_.intern({frame.address, process.index, frame.mode, role})];
  if (site.frame_count != 0 && site.validity.contains(time_ns)) return site;

  site.validity = {};
  const Location location =
      locator_.locate(process, frame.mode, frame.address, time_ns, site.validity);
  site.kind = location.kind;
  site.problem = location.problem;
  site.late = location.late;
  site.first_frame = site_frames_.size();
  namer_.append_frames(location, frame.address, role, site_frames_);
  site.frame_count = site_frames_.size() - site.first_frame;
  return site;
}

}  // namespace jitagent::profile
