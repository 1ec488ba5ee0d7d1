// The recording is read twice: first for what changed when, then for the samples. So no record has
// to wait in memory for its turn, and no disorder between them matters.
#include "tools/attribute/load.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>

#include "tools/attribute/account.h"
#include "tools/attribute/code_events.h"
#include "tools/attribute/kept_directory.h"
#include "tools/attribute/roster.h"
#include "tools/attribute/sampled_code.h"
#include "tools/attribute/unsampled.h"
#include "tools/base/progress.h"
#include "tools/perf_data/recording.h"

namespace jitagent::attribute {
namespace {

using profile::Profile;

// Bounds what a small compressed file can make us allocate.
constexpr uint64_t kFreeMemory = uint64_t{128} << 20;
constexpr uint64_t kMemoryPerInputByte = 500;
constexpr uint64_t kMemoryPerChange = 400;

// One sample in this many shows early on which files will be needed.
constexpr uint64_t kPreviewInterval = 256;

// The first pass.
struct Survey : events::Visitor {
  explicit Survey(uint64_t size)
      : progress("Reading the recording", size), room(kFreeMemory + kMemoryPerInputByte * size) {}

  bool take_room(uint64_t bytes) {
    room -= std::min(room, bytes);
    return room > 0;
  }
  template <typename Record>
  void keep(const Record& record, size_t text_size) {
    if (take_room(kMemoryPerChange + text_size)) changes.emplace_back(record);
  }

  bool wants_stacks() const override { return false; }
  void on_sample(const events::Sample& sample) override {
    if (sample.event >= samples_per_event.size()) samples_per_event.resize(sample.event + 1);
    ++samples_per_event[sample.event];
    if (!take_room(sizeof(profile::Sample))) return;
    if (sample_count++ % kPreviewInterval == 0) previews.push_back(sample);
    ++samples_per_pid[sample.pid];
    first_ns = std::min(first_ns, sample.time_ns);
    last_ns = std::max(last_ns, sample.time_ns);
  }
  void on_mapping(const events::Mapping& mapping) override { keep(mapping, mapping.path.size()); }
  void on_comm(const events::Comm& comm) override { keep(comm, comm.name.size()); }
  void on_task(const events::Task& task) override { keep(task, 0); }
  void on_progress(uint64_t bytes_read) override { progress.update(bytes_read); }

  Progress progress;
  uint64_t room;
  std::vector<process::Change> changes;
  std::vector<uint64_t> samples_per_event;
  profile::FastMap<int32_t, uint64_t> samples_per_pid;
  std::vector<events::Sample> previews;
  uint64_t sample_count = 0;
  uint64_t first_ns = UINT64_MAX;
  uint64_t last_ns = 0;
};

// A recorder that was killed has not said. Such a recording is seldom read on another kind of
// machine.
const unwind::Machine* machine_of(const events::Description& recording) {
  utsname host{};
  return unwind::find_machine(
      recording.architecture.empty() && uname(&host) == 0 ? host.machine : recording.architecture);
}

// The second pass.
class Attribution : public events::Visitor {
 public:
  Attribution(Profile& profile, const events::Source& source, Survey& survey,
              const LoadOptions& options)
      : profile_(profile),
        recording_(source.description()),
        survey_(survey),
        options_(options),
        filter_(options, recording_.events, survey.samples_per_event, survey.first_ns,
                survey.last_ns, profile),
        model_(std::move(survey.changes)),
        locator_(model_, recording_, survey.last_ns, options),
        roster_(profile, locator_, options),
        interner_(profile),
        namer_(interner_, locator_.kernel().build_id, options),
        tree_(namer_, profile),
        sites_(locator_, machine_of(recording_)),
        user_stacks_(sites_, machine_of(recording_)),
        // libdw is not thread-safe, and would give lines on one thread and rules on the other.
        stacks_(sites_, tree_, /*concurrent=*/!options.native_lines),
        code_(profile, locator_, options),
        progress_("Attributing samples", source.size()) {
    profile.samples.reserve(survey.sample_count);
    std::vector<Locator::Preview> previews;
    for (const events::Sample& sample : survey.previews) {
      if (filter_.check(sample) != Skip::kNone) continue;
      const process::Process* process =
          model_.thread_at(sample.pid, sample.tid, sample.time_ns).process;
      if (roster_.wants(*process)) previews.push_back({process, sample.ip, sample.time_ns});
    }
    locator_.open_ahead(previews);
  }

  bool wants_stacks() const override { return options_.call_stacks; }
  void on_progress(uint64_t bytes_read) override { progress_.update(bytes_read); }

  void on_sample(const events::Sample& sample) override {
    const process::Thread& thread = model_.thread_at(sample.pid, sample.tid, sample.time_ns);
    const Skip skip = attribute(sample, thread);
    has_previous_chain_ = skip == Skip::kNone;
    if (skip != Skip::kNone) ++account_.skipped[skip];
    if (--survey_.samples_per_pid[sample.pid] == 0) sites_.forget(*thread.process);
  }

  void finish(const events::PassSummary& summary) {
    stacks_.finish();
    const std::vector<profile::StackId>& stacks = tree_.stacks();
    for (size_t i = 0; i < stacks.size(); ++i) profile_.samples[i].stack = stacks[i];
    code_.find_origins();
    if (profile_.samples.empty()) refuse_empty_selection();
    for (const auto& [index, entry] : roster_.processes()) {
      if (!options_.code_events) break;
      append_code_events(*entry.first, entry.second, locator_.dumps_of(*entry.first), namer_,
                         profile_);
    }
    namer_.finish();
    for (const auto& [site, problem] : tree_.problems()) {
      account_.problems_by_image[problem] += account_.problems_by_site[site];
    }
    profile_.diagnosis = diagnose({account_, profile_, recording_, summary, locator_, options_,
                                   Cures(recording_, options_), survey_.first_ns});
    profile_.diagnosis.interpreted_frames = user_stacks_.interpreted_frames();
    profile_.diagnosis.interpreted_frames_unnamed = user_stacks_.unnamed_frames();
    roster_.finish();
  }

  profile::CodeReader& code() { return code_; }

 private:
  Skip attribute(const events::Sample& sample, const process::Thread& thread) {
    if (const Skip skip = filter_.check(sample); skip != Skip::kNone) return skip;
    const Roster::Admission& admission = roster_.admit(thread);
    if (admission.skip != Skip::kNone) return admission.skip;

    if (!sample.repeats_previous || !has_previous_chain_) {
      (options_.call_stacks ? events::read_call_chain : events::read_leaf)(sample, chain_);
      unwound_ = options_.call_stacks ? user_stacks_.complete(sample, *thread.process, chain_)
                                      : Unwound::kNotTried;
    }
    const StackFacts facts =
        stacks_.add(thread, profile_.threads[admission.id].role, sample.time_ns, chain_.entries);
    if (options_.with_code) code_.note(*thread.process, chain_.entries[0]);
    account_.count(*admission.runtime, sample, chain_, unwound_, facts);

    const profile::EventId event = filter_.event_of(sample);
    profile_.samples.push_back({.time_ns = sample.time_ns,
                                .period = sample.period,
                                .thread = admission.id,
                                .event = event,
                                .state = sample.state});
    ++profile_.events[event].sample_count;
    profile_.events[event].total_period += sample.period;
    roster_.count_sample(admission.id, sample.time_ns);
    return Skip::kNone;
  }

  void refuse_empty_selection() const {
    if (account_.skipped[Skip::kThread] > 0) {
      throw Error("no sample matches --thread", "`jitagent report --by thread` lists the threads.");
    }
    if (account_.skipped[Skip::kProcess] > 0) {
      throw Error("no sample matches --process", "`jitagent report --by process` lists them.");
    }
    if (account_.skipped[Skip::kTime] > 0) {
      throw Error("no sample lies between --from and --to",
                  fmt::format("The recording is {:.3f} seconds long.",
                              static_cast<double>(survey_.last_ns - survey_.first_ns) / 1e9));
    }
    if (account_.skipped[Skip::kEvent] > 0) throw Error("no sample matches --event");
  }

  Profile& profile_;
  const events::Description& recording_;
  Survey& survey_;
  const LoadOptions& options_;
  const SampleFilter filter_;
  process::ProcessModel model_;
  Locator locator_;
  Roster roster_;
  profile::Interner interner_;
  FrameNamer namer_;
  TreeGrower tree_;
  Sites sites_;
  UserStacks user_stacks_;
  StackBuilder stacks_;
  SampledCode code_;
  Account account_;
  Progress progress_;
  // Of the last sample.
  events::CallChain chain_;
  Unwound unwound_ = Unwound::kNotTried;
  bool has_previous_chain_ = false;
};

void check_options(const LoadOptions& options) {
  const auto require = [](const char* option, const std::string& path, bool directory) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
      throw Error::from_errno(errno, fmt::format("{} {}", option, path));
    }
    if (S_ISDIR(status.st_mode) != directory) {
      throw Error(fmt::format("{} {}: not a {}", option, path, directory ? "directory" : "file"));
    }
  };
  for (const std::string& directory : options.jit_dirs) require("--jit-dir", directory, true);
  if (!options.symfs.empty()) require("--symfs", options.symfs, true);
  if (!options.kallsyms.empty()) require("--kallsyms", options.kallsyms, false);
  if (options.to_seconds && *options.to_seconds < options.from_seconds.value_or(0)) {
    throw UsageError("--to is before --from");
  }
}

// Each binary whose lines or unwinding tables are read stays open.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Samples come in long runs that are in order, each of which overlaps only the last few before it.
template <typename Row>
void sort_by_time(std::vector<Row>& rows) {
  const auto earlier = [](const Row& a, const Row& b) { return a.time_ns < b.time_ns; };
  auto effort = static_cast<ptrdiff_t>(8 * rows.size());
  auto sorted_end = rows.begin();
  while (sorted_end != rows.end() && effort >= 0) {
    const auto run_end = std::is_sorted_until(sorted_end, rows.end(), earlier);
    const auto overlap = std::upper_bound(rows.begin(), sorted_end, *sorted_end, earlier);
    std::inplace_merge(overlap, sorted_end, run_end, earlier);
    effort -= run_end - overlap;
    sorted_end = run_end;
  }
  if (sorted_end != rows.end()) std::stable_sort(rows.begin(), rows.end(), earlier);
}

}  // namespace

Profile load(const LoadOptions& options) {
  check_options(options);
  const LoadOptions inner = look_into_kept_directory(options);
  return load(*perf_data::open(inner.input), inner);
}

Profile load(InputFile file, const LoadOptions& options) {
  check_options(options);
  return load(*perf_data::open(std::move(file)), options);
}

Profile load(events::Source& source, const LoadOptions& options) {
  allow_many_open_files();
  Survey survey(source.size());
  source.read(survey);
  if (survey.room == 0) {
    throw Error(source.path() + " unpacks to far more records than any recording of its size",
                "It is probably corrupt. Copy or record it again.");
  }
  const events::Description& recording = source.description();
  survey.samples_per_event.resize(recording.events.size());
  survey.first_ns = std::min(survey.first_ns, survey.last_ns);

  Profile profile;
  profile.command_line =
      options.command_line.empty() ? recording.command_line : options.command_line;
  profile.host = recording.host;
  profile.os_release = recording.os_release;
  profile.architecture = recording.architecture;
  auto attribution = std::make_unique<Attribution>(profile, source, survey, options);
  attribution->finish(source.read(*attribution));
  if (!options.with_code) attribution.reset();
  if (recording.wall_clock)
    profile.start_unix_ns = recording.wall_clock->to_unix_ns(profile.start_ns);
  const bool is_all = options.processes.empty() && options.threads.empty() &&
                      !options.from_seconds && !options.to_seconds;
  if (const auto used = read_cpu_time(options.input); used && is_all) {
    add_unsampled_time(*used, profile);
  }
  sort_by_time(profile.samples);
  sort_by_time(profile.code_events);
  if (options.with_code) {
    Progress::erase();
    options.with_code(profile, attribution->code());
  }
  return profile;
}

}  // namespace jitagent::attribute
