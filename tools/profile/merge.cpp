#include "tools/profile/merge.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "tools/profile/interner.h"
#include "tools/profile/selection.h"

namespace jitagent::profile {
namespace {

void add_reasons(std::vector<Reason>& sum, const std::vector<Reason>& more) {
  for (const Reason& reason : more) {
    const auto known = std::find_if(sum.begin(), sum.end(),
                                    [&](const Reason& other) { return other.code == reason.code; });
    if (known == sum.end()) {
      sum.push_back(reason);
    } else {
      known->samples += reason.samples;
    }
  }
}

void add_diagnosis(Diagnosis& sum, const Diagnosis& more) {
  for (const auto count :
       {&Diagnosis::read, &Diagnosis::attributed, &Diagnosis::unresolved, &Diagnosis::skipped,
        &Diagnosis::late, &Diagnosis::doubtful, &Diagnosis::lost, &Diagnosis::unsampled,
        &Diagnosis::unwound, &Diagnosis::unwound_to_root, &Diagnosis::missing_callers,
        &Diagnosis::interpreted_frames, &Diagnosis::interpreted_frames_unnamed}) {
    sum.*count += more.*count;
  }
  for (const auto reasons : {&Diagnosis::doubtful_reasons, &Diagnosis::unresolved_reasons,
                             &Diagnosis::skipped_reasons, &Diagnosis::short_stack_reasons}) {
    add_reasons(sum.*reasons, more.*reasons);
  }
  sum.warnings.insert(sum.warnings.end(), more.warnings.begin(), more.warnings.end());
}

class Merger {
 public:
  explicit Merger(Profile& sum) : sum_(sum), interner_(sum) {}

  // The part's start becomes `start_ns`.
  void add(const Profile& part, uint64_t start_ns) {
    const uint64_t shift = start_ns - part.start_ns;
    const Table<FrameId, FrameId> frames = add_frames(part);
    Table<StackId, StackId> stacks;
    for (const Stack& stack : part.stacks) {
      const StackId caller = stack.caller == StackId::kNone ? stack.caller : stacks[stack.caller];
      stacks.add(interner_.stack(caller, frames[stack.frame]));
    }
    Table<EventId, EventId> events;
    for (const Event& event : part.events) events.add(add_event(event, part.events.size() == 1));
    Table<ThreadId, ThreadId> threads;
    for (const Thread& thread : part.threads) {
      threads.add(add_thread(thread, part.processes[thread.process]));
    }
    for (const Sample& sample : part.samples) {
      sum_.samples.push_back({sample.time_ns + shift, sample.period, threads[sample.thread],
                              stacks[sample.stack], events[sample.event], sample.state});
    }
    sum_.end_ns = std::max(sum_.end_ns, part.end_ns + shift);
    add_diagnosis(sum_.diagnosis, part.diagnosis);
    for (const auto text : {&Profile::title, &Profile::command_line, &Profile::host,
                            &Profile::os_release, &Profile::architecture}) {
      if ((sum_.*text).empty()) sum_.*text = part.*text;
    }
  }

 private:
  FileId add_file(const Profile& part, FileId id) {
    return id == FileId::kNone ? id : interner_.file(part.files[id]);
  }

  Table<FrameId, FrameId> add_frames(const Profile& part) {
    Table<FunctionId, FunctionId> functions;
    for (const Function& function : part.functions) {
      const Image& image = part.images[function.image];
      const ImageId module = interner_.image({image.kind, std::string(module_of(image)), "", ""});
      const FunctionId id = interner_.function(function.name, module);
      functions.add(id);
      Function& known = sum_.functions[id];
      if (known.file == FileId::kNone) known.file = add_file(part, function.file);
      if (known.short_name.empty()) known.short_name = function.short_name;
    }
    Table<FrameId, FrameId> frames;
    for (Frame frame : part.frames) {
      frame.address = kNoAddress;
      frame.symbol = SymbolId::kNone;
      frame.function = functions[frame.function];
      frame.file = add_file(part, frame.file);
      if (frame.tier != TierId::kNone) frame.tier = interner_.tier(part.tiers[frame.tier]);
      frames.add(interner_.frame(frame));
    }
    return frames;
  }

  // Two clocks of one recording both saw the same time, so they must not be added.
  EventId add_event(const Event& event, bool is_alone) {
    for (const EventId id : sum_.events.ids()) {
      if (sum_.events[id].name == event.name && sum_.events[id].unit == event.unit) return id;
    }
    for (const EventId id : sum_.events.ids()) {
      if (is_alone && measure_the_same(sum_.events[id], event)) return id;
    }
    return sum_.events.add(event);
  }

  ThreadId add_thread(const Thread& thread, const Process& process) {
    auto [known_process, is_new_process] = processes_.try_emplace({process.pid, process.name});
    if (is_new_process) {
      known_process->second =
          sum_.processes.add({process.pid, process.name, process.executable, 0, std::nullopt});
    }
    const ProcessId owner = known_process->second;
    auto [known, is_new] = threads_.try_emplace({owner, thread.tid, thread.name});
    if (is_new) {
      known->second =
          sum_.threads.add({owner, thread.tid, thread.name, thread.role, 0, std::nullopt, 0});
    }
    return known->second;
  }

  Profile& sum_;
  Interner interner_;
  std::map<std::pair<int32_t, std::string>, ProcessId> processes_;
  std::map<std::tuple<ProcessId, int32_t, std::string>, ThreadId> threads_;
};

}  // namespace

bool measure_the_same(const Event& a, const Event& b) {
  const auto bare_name = [](const Event& event) {
    return event.name.substr(0, event.name.find(':'));
  };
  return a.unit == b.unit && (a.is_time() || bare_name(a) == bare_name(b));
}

Profile merge(std::vector<Profile> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  Profile sum;
  if (std::all_of(parts.begin(), parts.end(), [](auto& part) { return part.start_unix_ns; })) {
    for (const Profile& part : parts) {
      sum.start_unix_ns = std::min(sum.start_unix_ns.value_or(UINT64_MAX), *part.start_unix_ns);
    }
  }
  Merger merger(sum);
  for (Profile& part : parts) {
    merger.add(part, sum.start_unix_ns ? *part.start_unix_ns - *sum.start_unix_ns : sum.end_ns);
    part = {};
  }
  std::stable_sort(sum.samples.begin(), sum.samples.end(),
                   [](const Sample& a, const Sample& b) { return a.time_ns < b.time_ns; });
  recount(sum);
  return sum;
}

}  // namespace jitagent::profile
