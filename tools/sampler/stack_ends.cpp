#include "tools/sampler/stack_ends.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/base/files.h"

namespace jitagent::sampler {

uint64_t StackEnds::bytes_above(pid_t pid, pid_t tid, uint64_t sp) {
  const auto holds_sp = [&](const auto& range) { return range.begin <= sp && sp < range.end; };
  const auto known = stacks_.find(tid);
  if (known != stacks_.end() && holds_sp(known->second)) return known->second.end - sp;

  // Once the thread has ended, what is mapped there says nothing about its stack.
  const std::string thread = fmt::format("/proc/{}/task/{}", pid, tid);
  const auto [maps, is_new] = maps_.try_emplace(pid);
  if (is_new) maps->second = parse_maps(read_text_file(thread + "/maps").value_or(""));
  const auto entry = std::find_if(maps->second.begin(), maps->second.end(), holds_sp);
  if (entry == maps->second.end() || access(thread.c_str(), F_OK) != 0) return UINT64_MAX;
  stacks_[tid] = {entry->begin, entry->end};
  return entry->end - sp;
}

}  // namespace jitagent::sampler
