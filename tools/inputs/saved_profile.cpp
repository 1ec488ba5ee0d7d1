#include "tools/inputs/saved_profile.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::inputs {
namespace {

using profile::StackId;

constexpr uint64_t kMemoryPerFileByte = 1000;
constexpr uint64_t kMemoryPerStack = 32;
constexpr uint64_t kMemoryPerThread = 400;

bool is_chosen(const Strings& patterns, int32_t id, const std::string& name) {
  return patterns.empty() || std::any_of(patterns.begin(), patterns.end(), [&](auto& pattern) {
           return pattern == std::to_string(id) || pattern == name ||
                  fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

void add_reason(std::vector<profile::Reason>& reasons, const profile::Reason& reason) {
  if (reason.samples > 0) reasons.push_back(reason);
}

}  // namespace

SavedProfile::SavedProfile(const InputFile& file, const attribute::LoadOptions& options,
                           const Limits& limits)
    : path_(file.path()),
      options_(options),
      limits_(limits),
      room_(limits.free_memory + kMemoryPerFileByte * file.bytes().size()),
      interner_(profile_) {}

void SavedProfile::spend(uint64_t bytes) {
  if (bytes > room_) {
    throw Error(path_ + " stands for far more data than any profile of its size",
                "It is probably damaged. Copy or write it again.");
  }
  room_ -= bytes;
}

profile::ThreadId SavedProfile::thread(const Task& task) {
  const size_t text_size = task.process_name.size() + task.thread_name.size();
  spend(text_size / 16);
  auto [process, is_new_process] =
      processes_.try_emplace({task.pid, std::string(task.process_name)});
  if (is_new_process) {
    process->second = profile_.processes.add({task.pid, process->first.second, "", 0, {}});
  }
  auto [entry, is_new] =
      threads_.try_emplace({process->second, task.tid, std::string(task.thread_name)});
  if (is_new) {
    spend(kMemoryPerThread + 2 * text_size);
    entry->second = profile_.threads.add(
        {process->second, task.tid, std::string(task.thread_name), {}, 0, {}, 0});
  }
  return entry->second;
}

StackId SavedProfile::call(StackId caller, profile::FrameId frame) {
  const size_t known = profile_.stacks.size();
  const StackId stack = interner_.stack(caller, frame);
  spend(profile_.stacks.size() > known ? kMemoryPerStack : 1);
  return stack;
}

profile::ImageId SavedProfile::unknown_image() {
  return interner_.image({profile::ImageKind::kAnonymous, "[unknown]", "", ""});
}

void SavedProfile::add(const Sum& sum) {
  if (sum.samples == 0 && sum.period == 0) return;
  spend(sizeof(Sum) + sizeof(profile::Sample));
  if (__builtin_add_overflow(sample_count_, sum.samples, &sample_count_) ||
      __builtin_add_overflow(total_period_, sum.period, &total_period_)) {
    throw Error(path_ + ": its counts add up to more than 64 bits can hold");
  }
  sums_.push_back(sum);
  if (sum.stack != StackId::kNone) return;
  const auto nameless = interner_.function(std::string(profile::kNoSymbols), unknown_image());
  sums_.back().stack = call(StackId::kNone, interner_.frame({.function = nameless}));
}

// The file has no times. Steps of the golden ratio spread each stack's samples evenly, so that any
// span of time shows the file's average.
void SavedProfile::expand(const Sum& sum, uint64_t count, uint64_t duration_ns) {
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t step = profile_.samples.size() * 0x9e3779b97f4a7c15;
    const double fraction = static_cast<double>(step >> 32) / 0x1p32;
    profile_.samples.push_back(
        {.time_ns = static_cast<uint64_t>(fraction * static_cast<double>(duration_ns)),
         .period = sum.period / count + (i < sum.period % count ? 1 : 0),
         .thread = sum.thread,
         .stack = sum.stack,
         .event = profile::EventId{0},
         .state = sum.state});
  }
}

profile::Profile SavedProfile::finish(const profile::Event& event, uint64_t duration_ns) {
  profile_.events.add(event);
  profile_.end_ns = duration_ns;
  profile_.title = base_name(path_);

  profile::Reason other_process{"other_process", "of other processes"};
  profile::Reason other_thread{"other_thread", "of other threads"};
  profile::Reason no_symbol{"no_symbol", "without a name in the saved profile"};
  profile::Table<profile::ThreadId, profile::Reason*> skipped_as;
  for (const profile::Thread& thread : profile_.threads) {
    const profile::Process& process = profile_.processes[thread.process];
    skipped_as.add(!is_chosen(options_.processes, process.pid, process.name) ? &other_process
                   : !is_chosen(options_.threads, thread.tid, thread.name)   ? &other_thread
                                                                             : nullptr);
  }

  profile::Diagnosis& diagnosis = profile_.diagnosis;
  bool has_weights = false;
  for (const Sum& sum : sums_) {
    const bool is_weight = sum.samples == 0 || sample_count_ > limits_.samples;
    const uint64_t count = is_weight ? 1 : sum.samples;
    has_weights |= is_weight;
    diagnosis.read += count;
    if (profile::Reason* reason = skipped_as[sum.thread]) {
      reason->samples += count;
      continue;
    }
    const profile::Frame& leaf = profile_.frames[profile_.stacks[sum.stack].frame];
    if (profile_.functions[leaf.function].name == profile::kNoSymbols) no_symbol.samples += count;
    expand(sum, count, duration_ns);
  }
  diagnosis.skipped = other_process.samples + other_thread.samples;
  diagnosis.unresolved = no_symbol.samples;
  diagnosis.attributed = diagnosis.read - diagnosis.skipped - diagnosis.unresolved;
  add_reason(diagnosis.skipped_reasons, other_process);
  add_reason(diagnosis.skipped_reasons, other_thread);
  add_reason(diagnosis.unresolved_reasons, no_symbol);
  if (has_weights) {
    diagnosis.warnings.push_back(
        {"weights_only",
         "the numbers in " + path_ +
             " are read as weights, with one sample for each stack: shares are right, but counts "
             "of samples are not",
         ""});
  }
  std::stable_sort(profile_.samples.begin(), profile_.samples.end(),
                   [](const auto& a, const auto& b) { return a.time_ns < b.time_ns; });
  recount(profile_);
  return std::move(profile_);
}

std::string_view image_of_nameless(std::string_view function_name) {
  if (!function_name.starts_with('[') || !function_name.ends_with(']')) return {};
  if (function_name == "[unknown]" || function_name.starts_with("[kernel.")) return function_name;
  const std::string_view inner = function_name.substr(1, function_name.size() - 2);
  const bool is_file = contains(inner, ".") && !contains(inner, " ");
  return is_file || contains(inner, " (tgid:") ? inner : std::string_view();
}

}  // namespace jitagent::inputs
