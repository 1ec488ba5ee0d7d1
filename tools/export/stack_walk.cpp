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
      pending_.push_back({0, label_of(stack), stack});
    } else if (index_of(caller) + 1 != stack) {
      add_link(index_of(caller), stack, label_of(stack));
    }
  }
  for (uint32_t sample = 0; sample < profile.samples.size(); ++sample) {
    add_link(index_of(profile.samples[sample].stack), sample, kSample);
  }
  order_visits_from(0);
}

void StackWalk::add_link(uint32_t stack, uint32_t target, uint32_t label) {
  links_.push_back({target, label, first_links_[stack]});
  first_links_[stack] = links_.size() - 1;
}

void StackWalk::follow_links(uint32_t stack) {
  for (uint32_t at = first_links_[stack]; at != 0; at = links_[at].next) {
    const Link& link = links_[at];
    if (link.label == kSample) {
      samples_.push_back(link.target);
    } else {
      __builtin_prefetch(&first_links_[link.target]);
      __builtin_prefetch(&stacks_[link.target]);
      pending_.push_back({depth_ + 1, link.label, link.target});
    }
  }
}

void StackWalk::order_visits_from(size_t first) {
  if (pending_.size() - first < 2) return;
  std::sort(pending_.begin() + static_cast<ptrdiff_t>(first), pending_.end(),
            [](const Visit& a, const Visit& b) { return a.label > b.label; });
}

bool StackWalk::next() {
  if (goes_straight_on_) {
    ++depth_;
    label_ = label_of(++merged_[0]);
  } else if (pending_.empty()) {
    return false;
  } else {
    depth_ = pending_.back().depth;
    label_ = pending_.back().label;
    merged_.clear();
    do {
      merged_.push_back(pending_.back().stack);
      pending_.pop_back();
    } while (!pending_.empty() && pending_.back().label == label_ &&
             pending_.back().depth == depth_);
  }

  samples_.clear();
  goes_straight_on_ =
      merged_.size() == 1 && first_links_[merged_[0]] == 0 && calls_next(merged_[0]);
  if (goes_straight_on_) return true;
  const size_t first_callee = pending_.size();
  for (const uint32_t stack : merged_) {
    if (calls_next(stack)) pending_.push_back({depth_ + 1, label_of(stack + 1), stack + 1});
    follow_links(stack);
  }
  order_visits_from(first_callee);
  return true;
}

}  // namespace jitagent::exporter
