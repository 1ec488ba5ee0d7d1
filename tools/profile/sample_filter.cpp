#include "tools/profile/sample_filter.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "tools/base/error.h"

namespace jitagent::profile {
namespace {

constexpr size_t kKernelNameLength = 15;

// The kernel cuts names, and users type them in full.
bool matches(const std::vector<std::string>& patterns, int32_t id, const std::string& name) {
  return patterns.empty() ||
         std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
           return pattern == std::to_string(id) || pattern.substr(0, kKernelNameLength) == name ||
                  fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

// "cycles" stands for "cycles:u", "cycles/period=1000/" and "cpu_core/cycles/" too.
bool names_event(const std::string& word, const std::string& name) {
  return name == word || name.starts_with(word + ":") || name.starts_with(word + "/") ||
         name.find("/" + word + "/") != std::string::npos;
}

std::vector<bool> select_events(const std::vector<std::string>& words,
                                const std::vector<perf_data::Event>& events) {
  std::vector<bool> wanted(events.size(), words.empty());
  for (const std::string& word : words) {
    std::string names;
    bool found = false;
    for (size_t i = 0; i < events.size(); ++i) {
      if (names_event(word, events[i].name)) wanted[i] = found = true;
      if (!events[i].is_dummy()) names += (names.empty() ? "" : ", ") + events[i].name;
    }
    if (!found) throw Error("the recording has no event called " + word, "It has " + names + ".");
  }
  return wanted;
}

uint64_t after_seconds(uint64_t time_ns, double seconds) {
  constexpr double kLongestNs = 1e18;
  return attribute::saturating_add(time_ns,
                                   static_cast<uint64_t>(std::min(seconds * 1e9, kLongestNs)));
}

}  // namespace

SampleFilter::SampleFilter(const LoadOptions& options, const std::vector<perf_data::Event>& events,
                           std::span<const uint64_t> samples_per_event, uint64_t first_ns,
                           uint64_t last_ns)
    : options_(options),
      wanted_events_(select_events(options.events, events)),
      from_ns_(after_seconds(first_ns, options.from_seconds.value_or(0))),
      to_ns_(options.to_seconds ? std::min(last_ns, after_seconds(first_ns, *options.to_seconds))
                                : last_ns) {
  if (!options.one_event) return;
  bool taken = false;
  for (size_t i = 0; i < events.size(); ++i) {
    wanted_events_[i] = wanted_events_[i] && !taken && samples_per_event[i] > 0;
    taken = taken || wanted_events_[i];
  }
}

Skip SampleFilter::check(const attribute::Thread& thread) const {
  if (!matches(options_.processes, thread.process->pid, thread.process->name))
    return Skip::kProcess;
  return matches(options_.threads, thread.tid, name_of(thread)) ? Skip::kNone : Skip::kThread;
}

const std::string& name_of(const attribute::Thread& thread) {
  return thread.name.empty() ? thread.process->name : thread.name;
}

ThreadRole role_of(std::string_view thread_name) {
  const auto starts_with_any = [&](std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](std::string_view prefix) { return thread_name.starts_with(prefix); });
  };
  if (starts_with_any({"C1 Compiler", "C2 Compiler", "JVMCI", "JIT Compilation", ".NET Tiered",
                       "Sweeper thread"})) {
    return ThreadRole::kCompiler;
  }
  // The VM thread does all the work of the serial collector, and little else.
  if (starts_with_any({"GC Thread", "GC task", "GC Worker", "G1 ", "ParGC Thread", "CMS ",
                       "Gang worker", "ZWorker", "ZDriver", "ZDirector", "ZUncommit", "ZUnmapper",
                       "XWorker", "XDriver", "Shenandoah", "VM Thread", ".NET BGC",
                       ".NET Server GC"})) {
    return ThreadRole::kGc;
  }
  return ThreadRole::kApplication;
}

}  // namespace jitagent::profile
