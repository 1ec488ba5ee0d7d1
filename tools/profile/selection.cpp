#include "tools/profile/selection.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/profile/interner.h"

namespace jitagent::profile {
namespace {

// Names hold brackets, so only * and ? are wildcards.
std::string as_shell_pattern(std::string_view pattern) {
  std::string escaped = "*";
  for (const char character : pattern) {
    if (character == '[' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return escaped + "*";
}

// For each stack, whether one of its frames matches one of the patterns.
std::vector<bool> stacks_matching(Profile& profile, const Strings& patterns, const char* option) {
  std::vector<bool> functions(profile.functions.size());
  for (const std::string& pattern : patterns) {
    const std::string shell_pattern = as_shell_pattern(pattern);
    const auto matches = [&](const std::string& name) {
      return fnmatch(shell_pattern.c_str(), name.c_str(), 0) == 0;
    };
    bool found = false;
    for (const FunctionId id : profile.functions.ids()) {
      const Function& function = profile.functions[id];
      if (matches(function.name) || matches(function.short_name)) {
        functions[index_of(id)] = found = true;
      }
    }
    if (found) continue;
    profile.diagnosis.warnings.push_back({"pattern_unused",
                                          fmt::format("no function matches {} {}", option, pattern),
                                          "`jitagent report --sort total` lists the functions."});
  }
  std::vector<bool> stacks(profile.stacks.size());
  if (patterns.empty()) return stacks;
  for (const StackId id : profile.stacks.ids()) {
    const Stack& stack = profile.stacks[id];
    stacks[index_of(id)] = functions[index_of(profile.frames[stack.frame].function)] ||
                           (stack.caller != StackId::kNone && stacks[index_of(stack.caller)]);
  }
  return stacks;
}

// For CPU time that no sample saw. Nobody knows in which code it was spent.
bool is_unsampled(const Profile& profile, const Frame& frame) {
  return profile.images[profile.functions[frame.function].image].name == "[not sampled]";
}

// Why a sample has no name is not in the profile, so several reasons become one.
void count_as_skipped(Diagnosis& diagnosis, const Reason& reason, uint64_t nameless) {
  if (reason.samples == 0) return;
  nameless = std::min(nameless, diagnosis.unresolved);
  const uint64_t named = std::min(reason.samples - nameless, diagnosis.attributed);
  diagnosis.unresolved -= nameless;
  diagnosis.attributed -= named;
  diagnosis.skipped += named + nameless;
  diagnosis.skipped_reasons.push_back({reason.code, reason.text, named + nameless});
  if (nameless == 0) return;
  std::vector<Reason>& reasons = diagnosis.unresolved_reasons;
  if (reasons.size() != 1) reasons = {{"no_name", "for reasons that the unfiltered report gives"}};
  reasons[0].samples = diagnosis.unresolved;
  if (diagnosis.unresolved == 0) reasons.clear();
}

void drop_samples(Profile& profile, const Selection& selection) {
  const auto drop = [&](const auto& is_unwanted, Reason reason, const Error& if_all) {
    uint64_t nameless = 0;
    std::erase_if(profile.samples, [&](const Sample& sample) {
      if (!is_unwanted(sample)) return false;
      const Frame& leaf = profile.frames[profile.stacks[sample.stack].frame];
      if (profile.diagnosis.unsampled > 0 && is_unsampled(profile, leaf)) {
        --profile.diagnosis.unsampled;
        return true;
      }
      ++reason.samples;
      nameless += profile.functions[leaf.function].name == kNoSymbols ? 1 : 0;
      return true;
    });
    if (profile.samples.empty()) throw Error(if_all);
    count_as_skipped(profile.diagnosis, reason, nameless);
  };
  if (selection.state) {
    drop([&](const Sample& sample) { return sample.state != *selection.state; },
         {"other_state", "of threads in the other state"},
         Error("no sample matches --state",
               "Only a recording made with `jitagent record --wall` has threads that wait."));
  }
  if (!selection.includes.empty()) {
    const std::vector<bool> included = stacks_matching(profile, selection.includes, "--include");
    drop(
        [&](const Sample& sample) { return !included[index_of(sample.stack)]; },
        {"not_included", "with no frame that --include names"},
        Error("no stack matches --include", "`jitagent report --sort total` lists the functions."));
  }
  if (!selection.excludes.empty()) {
    const std::vector<bool> excluded = stacks_matching(profile, selection.excludes, "--exclude");
    drop([&](const Sample& sample) { return excluded[index_of(sample.stack)]; },
         {"excluded", "with a frame that --exclude names"},
         Error("--exclude leaves no stack", "Use a longer part of the name."));
  }
}

bool is_managed(const Frame& frame) {
  return frame.category == Category::kCompiled || frame.category == Category::kInlined ||
         frame.category == Category::kInterpreter;
}

// Such a frame stays, or its time would go to a method that did not spend it.
bool may_be_managed(const Profile& profile, const Frame& frame) {
  const Function& function = profile.functions[frame.function];
  const Image& image = profile.images[function.image];
  if (function.name == kMissingCaller || is_unsampled(profile, frame)) return true;
  return frame.category == Category::kUnknown && function.name == kNoSymbols &&
         (image.kind == ImageKind::kJit ||
          (image.kind == ImageKind::kAnonymous && !image.name.starts_with('[')));
}

// Makes the tree of stacks anew, from the samples that are left and the frames to keep.
class StackRebuilder {
 public:
  StackRebuilder(Profile& profile, bool own_code)
      : profile_(profile), old_(std::exchange(profile.stacks, {})), interner_(profile) {
    kept_.reserve(profile.frames.size());
    for (const Frame& frame : profile.frames) {
      kept_.push_back(!own_code || is_managed(frame) || may_be_managed(profile, frame));
    }
  }

  void rebuild() {
    std::vector<bool> used(old_.size());
    for (const Sample& sample : profile_.samples) {
      for (StackId id = sample.stack; id != StackId::kNone && !used[index_of(id)];
           id = old_[id].caller) {
        used[index_of(id)] = true;
      }
    }
    Table<StackId, StackId> renewed(old_.size(), StackId::kNone);
    for (const StackId id : old_.ids()) {
      if (!used[index_of(id)]) continue;
      const auto [old_caller, frame] = old_[id];
      const StackId caller = old_caller == StackId::kNone ? old_caller : renewed[old_caller];
      renewed[id] = kept_[index_of(frame)] ? interner_.stack(caller, frame) : caller;
    }
    for (Sample& sample : profile_.samples) {
      sample.stack = renewed[sample.stack];
      if (sample.stack == StackId::kNone) sample.stack = stand_in(profile_.threads[sample.thread]);
    }
  }

 private:
  StackId stand_in(const Thread& thread) {
    // In the order of ThreadRole.
    constexpr std::pair<const char*, Category> kStandIns[] = {
        {"[no managed code]", Category::kNative},
        {"[garbage collector]", Category::kGc},
        {"[JIT compiler]", Category::kCompiler}};
    const auto role = static_cast<size_t>(thread.role);
    if (stand_ins_[role] == StackId::kNone) {
      if (image_ == ImageId::kNone) {
        image_ = profile_.images.add({ImageKind::kAnonymous, "[runtime]", "", ""});
      }
      const auto [name, category] = kStandIns[role];
      const FunctionId function = profile_.functions.add({name, image_});
      const FrameId frame = profile_.frames.add({.function = function, .category = category});
      stand_ins_[role] = interner_.stack(StackId::kNone, frame);
    }
    return stand_ins_[role];
  }

  Profile& profile_;
  const Table<StackId, Stack> old_;
  Interner interner_;  // for stacks alone
  std::vector<bool> kept_;
  ImageId image_ = ImageId::kNone;
  StackId stand_ins_[3] = {StackId::kNone, StackId::kNone, StackId::kNone};
};

}  // namespace

void select(Profile& profile, const Selection& selection) {
  if (profile.samples.empty() || (!selection.needs_stacks() && !selection.state)) return;
  if (selection.own_code &&
      std::none_of(profile.frames.begin(), profile.frames.end(), is_managed)) {
    throw Error("--own-code: no frame of this profile is known to be managed code",
                "Leave the option out. Folded stacks tell only if they were written with "
                "--annotate.");
  }
  drop_samples(profile, selection);
  StackRebuilder(profile, selection.own_code).rebuild();
  recount(profile);
}

void recount(Profile& profile) {
  for (Event& event : profile.events) event.sample_count = event.total_period = 0;
  const Table<ThreadId, Thread> old_threads = std::exchange(profile.threads, {});
  const Table<ProcessId, Process> old_processes = std::exchange(profile.processes, {});
  Table<ThreadId, uint64_t> counts(old_threads.size());
  for (const Sample& sample : profile.samples) {
    ++counts[sample.thread];
    ++profile.events[sample.event].sample_count;
    profile.events[sample.event].total_period += sample.period;
  }
  Table<ThreadId, ThreadId> new_thread(old_threads.size(), ThreadId::kNone);
  Table<ProcessId, ProcessId> new_process(old_processes.size(), ProcessId::kNone);
  for (const ThreadId id : old_threads.ids()) {
    if (counts[id] == 0) continue;
    Thread thread = old_threads[id];
    ProcessId& process = new_process[thread.process];
    if (process == ProcessId::kNone) process = profile.processes.add(old_processes[thread.process]);
    thread.process = process;
    thread.sample_count = counts[id];
    new_thread[id] = profile.threads.add(std::move(thread));
  }
  for (Sample& sample : profile.samples) sample.thread = new_thread[sample.thread];
  for (CodeEvent& event : profile.code_events) event.process = new_process[event.process];
  std::erase_if(profile.code_events,
                [](const CodeEvent& event) { return event.process == ProcessId::kNone; });
}

}  // namespace jitagent::profile
