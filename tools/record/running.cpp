// Processes that were running before the recording.

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "tools/base/error.h"
#include "tools/record/agents.h"
#include "tools/record/attach.h"
#include "tools/record/borrowed_dumps.h"
#include "tools/record/jvm.h"
#include "tools/record/subject.h"

namespace jitagent::record {
namespace {

Stacks best_stacks_for(const Target& target) {
  if (!is_jvm(target)) return best_stacks(target.mapped_files()).value_or(Stacks::kFramePointers);
  const bool has_only_frame_pointers = keeps_frame_pointers(target) && agent_lacks_tables(target);
  return has_only_frame_pointers ? Stacks::kFramePointers : best_jvm_stacks();
}

class RunningProcesses : public Subject {
 public:
  RunningProcesses(const std::vector<Target>& targets, const Surroundings& around)
      : targets_(targets), around_(around) {
    for (const Target& target : targets) await_jvm_startup(target);
    choose_stacks();
    for (const Target& target : targets) {
      BorrowedDumps& dumps = dumps_.emplace_back(target);
      dumps.borrow(around.settings, stacks_);
      dumps.link_into(around.work, substitutes_);
    }
  }

  sampler::Plan plan() override {
    sampler::Plan plan;
    plan.for_unwinding = stacks_ == Stacks::kUnwind;
    plan.substitutes = substitutes_;
    plan.command_line = {"jitagent", "record"};
    for (const Target& target : targets_) {
      plan.pids.push_back(target.pid());
      plan.command_line.insert(plan.command_line.end(), {"-p", std::to_string(target.pid())});
    }
    return plan;
  }

  void begin() override {
    const Settings& settings = around_.settings;
    if (settings.quiet) return;
    Strings labels;
    for (const Target& target : targets_) labels.push_back(target.label());
    print_note(fmt::format("recording {} with --stacks {}{}; Ctrl-C ends it", join(labels, " and "),
                           stacks_ == Stacks::kUnwind ? "unwind" : "fp",
                           settings.seconds ? fmt::format(" for {:g} s", *settings.seconds) : ""));
  }

  bool keep_watch() override {
    return std::any_of(targets_.begin(), targets_.end(), std::mem_fn(&Target::is_alive));
  }

  void before_next_piece(const std::vector<pid_t>& /*pids*/) override {
    for (BorrowedDumps& dumps : dumps_) dumps.renew(around_.settings, around_.work);
  }

  bool on_signal(const SignalWatch::Signal&) override { return true; }

  RecordResult end(bool by_perf) override {
    RecordResult result;
    for (BorrowedDumps& dumps : dumps_) {
      result.is_whole &= dumps.give_back(by_perf && around_.settings.keep);
    }
    return result;
  }

 private:
  void choose_stacks() {
    stacks_ = around_.settings.stacks.value_or(Stacks::kFramePointers);
    for (const Target& target : targets_) {
      if (!around_.settings.stacks) stacks_ = std::max(stacks_, best_stacks_for(target));
    }
    for (const Target& target : targets_) {
      if (stacks_ == Stacks::kUnwind || !is_jvm(target) || keeps_frame_pointers(target)) continue;
      print_warning(target.label() + " keeps no frame pointers, so its Java stacks will be broken",
                    best_jvm_stacks() == Stacks::kUnwind
                        ? "Use --stacks unwind, or start it with -XX:+PreserveFramePointer."
                        : "Start it with -XX:+PreserveFramePointer.");
    }
  }

  const std::vector<Target>& targets_;
  Surroundings around_;
  Stacks stacks_ = Stacks::kFramePointers;
  std::deque<BorrowedDumps> dumps_;
  sampler::Substitutes substitutes_;
};

}  // namespace

std::unique_ptr<Subject> prepare_processes(const std::vector<Target>& targets,
                                           const Surroundings& around) {
  return std::make_unique<RunningProcesses>(targets, around);
}

}  // namespace jitagent::record
