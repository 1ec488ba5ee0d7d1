#include "tools/attribute/stack_builder.h"

#include "tools/base/parallel.h"

namespace jitagent::attribute {
namespace {

using events::ChainEntry;
using profile::FrameId;
using profile::StackId;
using unwind::FramePointer;

constexpr size_t kBatchSize = size_t{128} * 1024;

Rooting extended(Rooting rooting, const Site& site) {
  if (rooting == Rooting::kNative && site.is_generated()) return Rooting::kGeneratedBelowNative;
  if (rooting != Rooting::kNothingKnown) return rooting;
  if (site.is_generated()) return Rooting::kGeneratedAlone;
  return site.kind == Location::Kind::kNative ? Rooting::kNative : rooting;
}

size_t repeats_of_root(std::span<const ChainEntry> innermost_first) {
  size_t first = innermost_first.size() - 1;
  while (first > 0 && innermost_first[first - 1] == innermost_first.back()) --first;
  return innermost_first.size() - 1 - first;
}

}  // namespace

StackFacts StackBuilder::add(const process::Thread& thread, profile::ThreadRole role,
                             uint64_t time_ns, std::span<const ChainEntry> innermost_first) {
  const auto site_of = [&](const ChainEntry& entry) -> Site& {
    return sites_.at(*thread.process, entry.mode, entry.address, time_ns);
  };
  // In code without frame pointers the register may lead to a word that points to itself. The
  // kernel then reports the word beside it up to its limit of depth.
  const size_t repeats = repeats_of_root(innermost_first);
  const bool looped = repeats != 0 && site_of(innermost_first.back()).problem == Problem::kUnmapped;
  const size_t count = innermost_first.size() - (looped ? repeats : 0);
  const auto entry_at = [&](size_t depth) -> const ChainEntry& {
    return innermost_first[count - 1 - depth];
  };

  if (thread.index >= last_levels_.size()) last_levels_.resize(thread.index + 1);
  std::vector<Level>& levels = last_levels_[thread.index];
  const size_t comparable = std::min(count, levels.size());
  size_t shared = 0;
  while (shared < comparable && levels[shared].entry == entry_at(shared)) ++shared;
  // A level's validity lies within its caller's.
  while (shared > 0 && !levels[shared - 1].validity.contains(time_ns)) --shared;
  levels.resize(count);

  // In a loop of their own, the look-ups wait for memory together.
  new_sites_.clear();
  for (size_t depth = shared; depth < count; ++depth)
    new_sites_.push_back(&site_of(entry_at(depth)));

  static constexpr Level kRoot;
  for (size_t depth = shared; depth < count; ++depth) {
    levels[depth].entry = entry_at(depth);
    append_frames(depth == 0 ? kRoot : levels[depth - 1], *new_sites_[depth - shared], role,
                  levels[depth]);
  }
  const uint32_t kept = shared == 0 ? 0 : levels[shared - 1].depth;
  filling_.changes.push_back({thread.index, kept, levels.back().depth - kept});
  if (filling_.frames.size() + filling_.changes.size() >= kBatchSize) hand_over();

  StackFacts facts = levels.back().facts;
  facts.looped = looped;
  return facts;
}

void StackBuilder::append_frames(const Level& caller, Site& site, profile::ThreadRole role,
                                 Level& level) {
  std::vector<FrameId>& frames = filling_.frames;
  const size_t size_before = frames.size();
  level.validity = caller.validity.overlap_with(site.validity);
  level.is_code = site.kind != Location::Kind::kElsewhere;
  StackFacts& facts = level.facts = caller.facts;
  facts.problems |= 1U << static_cast<unsigned>(site.problem);
  facts.rooting = extended(facts.rooting, site);
  facts.problem = site.problem;
  facts.doubt = site.doubt;

  // Where a function has not set the frame pointer, the chain goes on with some caller's caller.
  // A native function with nothing above it is just the thread's first.
  if (level.entry.follows_frame_pointer && (caller.is_code || site.is_generated())) {
    const FramePointer state = sites_.frame_pointer_at(site, level.entry.interrupted);
    if (state == FramePointer::kNotSet || state == FramePointer::kNotKept) {
      if (missing_caller_ == FrameId::kNone)
        missing_caller_ = namer_.marker(profile::kMissingCaller);
      frames.push_back(missing_caller_);
      facts.lacks_caller = true;
      facts.lacks_frame_pointers |= state == FramePointer::kNotKept;
    }
  }
  if (level.entry.label != 0) {
    frames.push_back(facts.frame = FrameId{level.entry.label - 1});
  } else {
    frames.push_back(facts.frame = sites_.frame_of(site, role));
    for (const FrameId inlined : sites_.inlined_frames_of(site)) frames.push_back(inlined);
  }
  level.depth = caller.depth + (frames.size() - size_before);
}

void StackBuilder::hand_over() {
  if (growing_.valid()) growing_.get();
  std::swap(filling_, handed_over_);
  filling_.changes.clear();
  filling_.frames.clear();
  growing_ = in_background([this] { grow_tree(handed_over_); });
}

void StackBuilder::grow_tree(const Batch& batch) {
  const FrameId* frame = batch.frames.data();
  for (const auto& [thread, kept, added] : batch.changes) {
    if (thread >= last_stacks_.size()) last_stacks_.resize(thread + 1);
    std::vector<StackId>& path = last_stacks_[thread];
    path.resize(kept + added);
    StackId stack = kept == 0 ? StackId::kNone : path[kept - 1];
    for (size_t depth = kept; depth < path.size(); ++depth) {
      path[depth] = stack = interner_.stack(stack, *frame++);
    }
    stacks_.push_back(stack);
  }
}

std::vector<StackId> StackBuilder::finish() {
  hand_over();
  growing_.get();
  return std::move(stacks_);
}

}  // namespace jitagent::attribute
