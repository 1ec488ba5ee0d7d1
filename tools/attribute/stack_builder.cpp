#include "tools/attribute/stack_builder.h"

#include "tools/base/parallel.h"

namespace jitagent::attribute {
namespace {

using events::ChainEntry;
using unwind::FramePointer;

// Small enough that the second thread starts early and ends soon after the first.
constexpr size_t kSamplesPerBatch = 2048;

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
    return sites_.at(*thread.process, entry, time_ns);
  };
  sites_.prefetch(*thread.process, innermost_first[0]);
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
  for (size_t depth = shared; depth + 1 < count; ++depth) {
    sites_.prefetch(*thread.process, entry_at(depth));
  }

  static constexpr Level kRoot;
  for (size_t depth = shared; depth < count; ++depth) {
    Level& level = levels[depth];
    level.entry = entry_at(depth);
    add_level(depth == 0 ? kRoot : levels[depth - 1], site_of(level.entry), level);
  }
  filling_.changes.push_back(
      {thread.index, static_cast<uint32_t>(shared), static_cast<uint32_t>(count - shared), role});
  if (filling_.changes.size() == kSamplesPerBatch) hand_over();

  StackFacts facts = levels[count - 1].facts;
  facts.looped = looped;
  return facts;
}

void StackBuilder::add_level(const Level& caller, Site& site, Level& level) {
  level.validity = caller.validity.overlap_with(site.validity);
  level.is_code = site.kind != Location::Kind::kElsewhere;
  StackFacts& facts = level.facts = caller.facts;
  facts.problems |= 1U << static_cast<unsigned>(site.problem);
  facts.rooting = extended(facts.rooting, site);
  facts.problem = site.problem;
  facts.doubt = site.doubt;

  // Where a function has not set the frame pointer, the chain goes on with some caller's caller.
  // A native caller with nothing above it may just be the thread's first function.
  const bool asked = level.entry.follows_frame_pointer &&
                     (caller.is_code || site.is_generated() || level.entry.interrupted);
  const FramePointer state =
      asked ? sites_.frame_pointer_at(site, level.entry.interrupted) : FramePointer::kNotAsked;
  const bool lacks_caller = state == FramePointer::kNotSet || state == FramePointer::kNotKept;
  facts.lacks_caller |= lacks_caller;
  facts.lacks_frame_pointers |= state == FramePointer::kNotKept;
  facts.site = level.entry.label != 0 ? SiteId{level.entry.label - 1} : site.id;
  filling_.steps.push_back({facts.site, lacks_caller});
}

void StackBuilder::hand_over() {
  if (growing_.valid()) growing_.get();
  std::swap(filling_, handed_over_);
  sites_.take_new(handed_over_.new_sites);
  filling_.changes.clear();
  filling_.steps.clear();
  const auto grow = [this] { tree_.grow(handed_over_); };
  growing_ = concurrent_ ? in_background(grow) : std::async(std::launch::deferred, grow);
}

void StackBuilder::finish() {
  hand_over();
  growing_.get();
}

}  // namespace jitagent::attribute
