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

  // In a loop of their own, the look-ups' cache misses overlap.
  new_sites_.clear();
  for (auto rest = frame; rest != innermost_first.rend(); ++rest) {
    new_sites_.push_back(
        site_index_.intern({rest->address, thread.process->index, rest->mode, role}));
  }

  Level level = levels.empty() ? Level() : levels.back();
  for (const SiteId id : new_sites_) {
    Site& site = sites_[id];
    if (site.frame_count == 0 || !site.validity.contains(time_ns)) {
      locate(site, *thread.process, time_ns);
    }
    StackId stack = level.built.stack;
    for (uint32_t i = 0; i < site.frame_count; ++i) {
      stack = interner_.stack(stack, site_frames_[site.first_frame + i]);
    }
    level.frame = *frame++;
    level.validity.narrow_to(site.validity);
    level.built = {stack, extended(level.built.rooting, site.kind), site.problem, site.late};
    levels.push_back(level);
  }
  return level.built;
}

void StackBuilder::locate(Site& site, const attribute::Process& process, uint64_t time_ns) {
  site.validity = {};
  const Location location =
      locator_.locate(process, site.mode, site.address, time_ns, site.validity);
  site.kind = location.kind;
  site.problem = location.problem;
  site.late = location.late;
  site.first_frame = site_frames_.size();
  namer_.append_frames(location, site.address, site.role, site_frames_);
  site.frame_count = site_frames_.size() - site.first_frame;
}

}  // namespace jitagent::profile
