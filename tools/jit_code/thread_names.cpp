#include "tools/jit_code/thread_names.h"

#include <fmt/core.h>

#include <set>

#include "tools/base/files.h"
#include "tools/base/proc.h"

namespace jitagent::jit_code {
namespace {

using process::Thread;
using NamesByTid = std::multimap<uint32_t, const jitdump::ThreadName*>;

// The last name that the tid had while it was this thread's.
void name_thread(const Thread& thread, uint32_t inner_tid, const NamesByTid& known,
                 ThreadNames& names) {
  uint64_t latest_ns = 0;
  for (auto [entry, last] = known.equal_range(inner_tid); entry != last; ++entry) {
    const auto& [tid, time_ns, name] = *entry->second;
    if (time_ns < std::max(thread.start_ns, latest_ns) || time_ns > thread.end_ns) continue;
    latest_ns = time_ns;
    if (!name.empty()) names[&thread] = name;
  }
}

std::optional<uint32_t> inner_tid_of_live(const Thread& thread) {
  const std::string status =
      read_text_file(fmt::format("/proc/{}/task/{}/status", thread.process->pid, thread.tid))
          .value_or("");
  const Strings tids = split(status_field(status, "NSpid"), " \t");
  return tids.empty() ? std::nullopt : leading_number(tids.back());
}

// In another pid namespace the tids differ, but both count upwards. So the threads that the kernel
// calls alike can be paired in order with those of the dump, if there are as many of each.
void name_by_order(const std::string& kernel_name, std::vector<const Thread*> threads,
                   const NamesByTid& known, const runtimes::Runtime& runtime, ThreadNames& names) {
  constexpr int32_t kWidestWithoutWrap = 16384;
  std::set<uint32_t> inner_tids;
  for (const auto& [tid, entry] : known) {
    if (entry->name == kernel_name || runtime.is_cut_from(kernel_name, entry->name)) {
      inner_tids.insert(tid);
    }
  }
  std::ranges::sort(threads, {}, &Thread::tid);
  if (inner_tids.size() != threads.size() ||
      threads.back()->tid - threads.front()->tid > kWidestWithoutWrap ||
      *inner_tids.rbegin() - *inner_tids.begin() > kWidestWithoutWrap) {
    return;
  }
  auto inner_tid = inner_tids.begin();
  for (const Thread* thread : threads) {
    if (!names.contains(thread)) name_thread(*thread, *inner_tid, known, names);
    ++inner_tid;
  }
}

}  // namespace

ThreadNames find_thread_names(const Process& process, const ProcessDumps& found) {
  NamesByTid known;
  for (const TimedDump* dump : found.dumps) {
    if (dump->dump().header().clock != jitdump::Clock::kMonotonicNs || !dump->clock().is_known()) {
      continue;
    }
    for (const jitdump::ThreadName& name : dump->dump().contents().thread_names) {
      known.emplace(name.tid, &name);
    }
  }
  ThreadNames names;
  if (known.empty()) return names;
  if (found.inner_pid == process.pid) {
    for (const Thread* thread : process.threads) name_thread(*thread, thread->tid, known, names);
    return names;
  }

  const bool is_live = process::is_still_running(process);
  std::map<std::string, std::vector<const Thread*>> by_kernel_name;
  for (const Thread* thread : process.threads) {
    by_kernel_name[thread->name].push_back(thread);
    if (!is_live || thread->end_ns != kNever) continue;
    if (const auto tid = inner_tid_of_live(*thread)) name_thread(*thread, *tid, known, names);
  }
  for (const auto& [kernel_name, threads] : by_kernel_name) {
    name_by_order(kernel_name, threads, known, *found.runtime, names);
  }
  return names;
}

}  // namespace jitagent::jit_code
