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

size_t repeats_of_root(std::span<const MachineFrame> innermost_first) {
  size_t first = innermost_first.size() - 1;
  while (first > 0 && innermost_first[first - 1] == innermost_first.back()) --first;
  return innermost_first.size() - 1 - first;
}

}  // namespace

StackBuilder::StackBuilder(attribute::Locator& locator, FrameNamer& namer, Interner& interner)
    : locator_(locator), namer_(namer), interner_(interner) {}

BuiltStack StackBuilder::build(const attribute::Thread& thread, ThreadRole role, uint64_t time_ns,
                               std::span<const MachineFrame> innermost_first) {
  if (thread.index >= last_stacks_.size()) last_stacks_.resize(thread.index + 1);
  std::vector<Level>& levels = last_stacks_[thread.index];

  const auto key_of = [&](const MachineFrame& of) {
    return Site{of.address, thread.process->index, of.mode, role};
  };
  // In code without frame pointers the register may lead to a word that points to itself. The
  // kernel then reports the word beside it up to its limit of depth.
  const size_t repeats = repeats_of_root(innermost_first);
  const bool looped =
      repeats != 0 &&
      located_site(key_of(innermost_first.back()), *thread.process, time_ns).problem ==
          attribute::Problem::kUnmapped;
  if (looped) innermost_first = innermost_first.first(innermost_first.size() - repeats);

  auto frame = innermost_first.rbegin();
  size_t shared = 0;
  while (frame != innermost_first.rend() && shared < levels.size() &&
         levels[shared].frame == *frame && levels[shared].validity.contains(time_ns)) {
    ++shared;
    ++frame;
  }
  levels.resize(innermost_first.size());

  const auto new_frames = innermost_first.first(innermost_first.size() - shared);
  for (const MachineFrame& each : new_frames) site_index_.prefetch_slot(key_of(each));
  for (const MachineFrame& each : new_frames) site_index_.prefetch_row(key_of(each));

  static constexpr Level kRoot;
  for (size_t depth = shared; depth < levels.size(); ++depth, ++frame) {
    const Site& site = located_site(key_of(*frame), *thread.process, time_ns);
    const Level& caller = depth == 0 ? kRoot : levels[depth - 1];
    StackId stack = interner_.stack(caller.built.stack, site.outer_frame);
    for (uint32_t i = 1; i < site.frame_count; ++i) {
      stack = interner_.stack(stack, site_frames_[site.first_frame + i]);
    }
    Level& level = levels[depth];
    level.frame = *frame;
    level.validity = caller.validity.overlap_with(site.validity);
    level.built = {stack, extended(caller.built.rooting, site.kind), site.problem, site.doubt};
  }
  BuiltStack built = levels.back().built;
  built.looped = looped;
  return built;
}

const StackBuilder::Site& StackBuilder::located_site(const Site& key,
                                                     const attribute::Process& process,
                                                     uint64_t time_ns) {
  Site& site = sites_[site_index_.intern(key)];
  if (site.frame_count == 0 || !site.validity.contains(time_ns)) locate(site, process, time_ns);
  return site;
}

void StackBuilder::locate(Site& site, const attribute::Process& process, uint64_t time_ns) {
  site.validity = {};
  const Location location =
      locator_.locate(process, site.mode, site.address, time_ns, site.validity);
  site.kind = location.kind;
  site.problem = location.problem;
  site.doubt = location.doubt;
  site.first_frame = site_frames_.size();
  namer_.append_frames(location, site.address, site.role, site_frames_);
  site.frame_count = site_frames_.size() - site.first_frame;
  site.outer_frame = site_frames_[site.first_frame];
}

}  // namespace jitagent::profile
