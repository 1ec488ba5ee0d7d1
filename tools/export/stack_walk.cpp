#include "tools/export/stack_walk.h"

namespace jitagent::exporter {

using profile::index_of;

// Most stacks directly follow their caller in the table, and are found there. Only the others,
// about one for each sample, need a link.
StackWalk::StackWalk(const profile::Profile& profile, std::span<const uint32_t> labels)
    : stacks_(profile.stacks.begin(), profile.stacks.end()),
      labels_(labels),
      first_links_(stacks_.size()),
      links_(1) {
  links_.reserve(2 * profile.samples.size() + 1);
  for (uint32_t stack = 0; stack < stacks_.size(); ++stack) {
    const profile::StackId caller = stacks_[stack].caller;
    if (caller == profile::StackId::kNone) {
      pending_.push_back(visit_of(stack, 0));
    } else if (index_of(caller) + 1 != stack) {
      add_link(index_of(caller), stack, false);
    }
  }
  for (uint32_t sample = 0; sample < profile.samples.size(); ++sample) {
    add_link(index_of(profile.samples[sample].stack), sample, true);
  }
  order_visits_from(0);
}

void StackWalk::add_link(uint32_t stack, uint32_t target, bool is_sample) {
  links_.push_back({target, is_sample, first_links_[stack]});
  first_links_[stack] = links_.size() - 1;
}

StackWalk::Visit StackWalk::visit_of(uint32_t stack, uint32_t depth) const {
  return {depth, labels_[index_of(stacks_[stack].frame)], stack};
}

void StackWalk::order_visits_from(size_t first) {
  if (pending_.size() - first < 2) return;
  std::sort(pending_.begin() + static_cast<ptrdiff_t>(first), pending_.end(),
            [](const Visit& a, const Visit& b) { return a.label > b.label; });
}

bool StackWalk::next() {
  if (pending_.empty()) return false;
  depth_ = pending_.back().depth;
  label_ = pending_.back().label;
  merged_.clear();
  do {
    merged_.push_back(pending_.back().stack);
    pending_.pop_back();
  } while (!pending_.empty() && pending_.back().label == label_ && pending_.back().depth == depth_);

  const size_t first_callee = pending_.size();
  samples_.clear();
  for (const uint32_t stack : merged_) {
    if (stack + 1 < stacks_.size() && index_of(stacks_[stack + 1].caller) == stack) {
      pending_.push_back(visit_of(stack + 1, depth_ + 1));
    }
    for (uint32_t at = first_links_[stack]; at != 0; at = links_[at].next) {
      const uint32_t target = links_[at].target;
      if (links_[at].is_sample) {
        samples_.push_back(target);
      } else {
        __builtin_prefetch(&first_links_[target]);
        pending_.push_back(visit_of(target, depth_ + 1));
      }
    }
  }
  order_visits_from(first_callee);
  return true;
}

}  // namespace jitagent::exporter
