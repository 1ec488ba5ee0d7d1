// The recording is read twice: first for what changed when, then for the samples. So no record has
// to wait in memory for its turn, and no disorder between them matters.
#include "tools/profile/load.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "tools/base/progress.h"
#include "tools/profile/code_events.h"
#include "tools/profile/findings.h"
#include "tools/profile/user_stacks.h"

namespace jitagent::profile {
namespace {

// Bounds what a small compressed file can make us allocate.
constexpr uint64_t kFreeMemory = uint64_t{128} << 20;
constexpr uint64_t kMemoryPerInputByte = 500;
constexpr uint64_t kMemoryPerChange = 400;

// The first pass.
struct Survey : perf_data::Visitor {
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

  void on_sample(const perf_data::Sample& sample) override {
    if (sample.event >= samples_per_event.size()) samples_per_event.resize(sample.event + 1);
    ++samples_per_event[sample.event];
    take_room(sizeof(Sample));
    first_ns = std::min(first_ns, sample.time_ns);
    last_ns = std::max(last_ns, sample.time_ns);
  }
  void on_mmap(const perf_data::Mmap& mmap) override { keep(mmap, mmap.path.size()); }
  void on_comm(const perf_data::Comm& comm) override { keep(comm, comm.name.size()); }
  void on_task(const perf_data::Task& task) override { keep(task, 0); }
  void on_progress(uint64_t bytes_read) override { progress.update(bytes_read); }

  Progress progress;
  uint64_t room;
  std::vector<attribute::Change> changes;
  std::vector<uint64_t> samples_per_event;
  uint64_t first_ns = UINT64_MAX;
  uint64_t last_ns = 0;
};

// The second pass.
class Attribution : public perf_data::Visitor {
 public:
  Attribution(Profile& profile, attribute::ProcessModel& model, attribute::Locator& locator,
              UserStacks& user_stacks, const SampleFilter& filter, const LoadOptions& options,
              uint64_t size)
      : profile_(profile),
        model_(model),
        locator_(locator),
        user_stacks_(user_stacks),
        filter_(filter),
        options_(options),
        interner_(profile),
        namer_(interner_, locator, options),
        stacks_(locator, namer_, interner_),
        progress_("Attributing samples", size) {}

  void on_sample(const perf_data::Sample& sample) override {
    if (const Skip skip = filter_.check(sample); skip != Skip::kNone) {
      return findings_.count_skipped(skip);
    }
    const attribute::Thread& thread = model_.thread_at(sample.pid, sample.tid, sample.time_ns);
    const Admission& admission = admit(thread);
    if (admission.skip != Skip::kNone) return findings_.count_skipped(admission.skip);
    Thread& row = profile_.threads[admission.id];

    (options_.call_stacks ? read_call_chain : read_leaf)(sample, chain_);
    if (options_.call_stacks) user_stacks_.complete(sample, *thread.process, chain_);
    const BuiltStack built = stacks_.build(thread, row.role, sample.time_ns, chain_.frames);
    findings_.count(profile_, chain_, built);

    const auto event = static_cast<EventId>(sample.event);
    profile_.samples.push_back({sample.time_ns, sample.period, admission.id, built.stack, event});
    ++profile_.events[event].sample_count;
    profile_.events[event].total_period += sample.period;
    ++row.sample_count;
    // A thread runs on in the kernel for a while after its exit is recorded.
    include_time(row, sample.time_ns);
    include_time(profile_.processes[row.process], sample.time_ns);
  }

  void on_progress(uint64_t bytes_read) override { progress_.update(bytes_read); }

  const Findings& finish() {
    if (options_.code_events) {
      for (const auto& [index, entry] : processes_) {
        append_code_events(*entry.first, entry.second, locator_.dumps_of(*entry.first), namer_,
                           profile_);
      }
    }
    namer_.finish();
    return findings_;
  }

 private:
  struct Admission {
    Skip skip = Skip::kNone;
    ThreadId id = ThreadId::kNone;
  };

  template <typename Row>
  static void include_time(Row& row, uint64_t time_ns) {
    row.start_ns = std::min(row.start_ns, time_ns);
    if (row.end_ns) row.end_ns = std::max(*row.end_ns, time_ns);
  }

  template <typename Row>
  void set_lifetime(Row& row, uint64_t start_ns, uint64_t end_ns) const {
    row.start_ns = std::clamp(start_ns, profile_.start_ns, profile_.end_ns);
    if (end_ns != attribute::kNever) row.end_ns = std::clamp(end_ns, row.start_ns, profile_.end_ns);
  }

  const Admission& admit(const attribute::Thread& thread) {
    if (thread.index >= admissions_.size()) admissions_.resize(thread.index + 1);
    Admission& admission = admissions_[thread.index];
    if (admission.skip != Skip::kNone || admission.id != ThreadId::kNone) return admission;
    admission.skip = filter_.check(thread);
    if (admission.skip != Skip::kNone) return admission;
    Thread row;
    row.process = admit(*thread.process);
    row.tid = thread.tid;
    row.name = name_of(thread);
    row.role = role_of(row.name);
    set_lifetime(row, thread.start_ns, std::min(thread.end_ns, thread.process->end_ns));
    admission.id = profile_.threads.add(std::move(row));
    return admission;
  }

  ProcessId admit(const attribute::Process& process) {
    const auto [entry, is_new] = processes_.try_emplace(process.index, &process, ProcessId::kNone);
    if (is_new) {
      Process row;
      row.pid = process.pid;
      row.name = process.name;
      row.executable = process.executable;
      set_lifetime(row, process.start_ns, process.end_ns);
      entry->second.second = profile_.processes.add(std::move(row));
    }
    return entry->second.second;
  }

  Profile& profile_;
  attribute::ProcessModel& model_;
  attribute::Locator& locator_;
  UserStacks& user_stacks_;
  const SampleFilter& filter_;
  const LoadOptions& options_;
  Interner interner_;
  FrameNamer namer_;
  StackBuilder stacks_;
  Findings findings_;
  Progress progress_;
  CallChain chain_;
  std::vector<Admission> admissions_;  // by the model's thread index
  std::map<uint32_t, std::pair<const attribute::Process*, ProcessId>> processes_;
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

attribute::LocatorOptions locator_options(const LoadOptions& options) {
  std::string input = options.input;
  while (input.size() > 1 && input.ends_with('/')) input.pop_back();
  const size_t slash = input.rfind('/');
  attribute::LocatorOptions located{{options.symfs, {}}, options.kallsyms, options.stale_names};
  std::vector<std::string>& directories = located.places.directories;
  directories = {slash == std::string::npos ? "." : input.substr(0, std::max<size_t>(slash, 1))};
  directories.insert(directories.end(), options.jit_dirs.begin(), options.jit_dirs.end());
  // `perf record --kcore` leaves one.
  const std::string saved_kallsyms = input + "/kcore_dir/kallsyms";
  if (located.kallsyms.empty() && access(saved_kallsyms.c_str(), R_OK) == 0) {
    located.kallsyms = saved_kallsyms;
  }
  return located;
}

// Each binary whose lines or unwinding tables are read stays open.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Profile describe_recording(const perf_data::Metadata& metadata, const SampleFilter& filter) {
  Profile profile;
  profile.command_line = metadata.command_line;
  profile.host = metadata.host;
  profile.os_release = metadata.os_release;
  profile.architecture = metadata.architecture;
  profile.start_ns = filter.from_ns();
  profile.end_ns = std::max(filter.from_ns(), filter.to_ns());
  if (const auto& clock = metadata.clock) {
    profile.start_unix_ns = clock->to_unix_ns(profile.start_ns);
  }
  for (const perf_data::Event& event : metadata.events) {
    profile.events.add({event.name, event.is_clock() ? Unit::kCpuNanoseconds : Unit::kOccurrences,
                        event.freq ? event.sample_period : 0});
  }
  return profile;
}

void refuse_empty_selection(const Profile& profile, const Findings& findings, double seconds) {
  if (!profile.samples.empty()) return;
  if (findings.skipped(Skip::kThread) > 0) {
    throw Error("no sample matches --thread", "`jitagent report --by thread` lists the threads.");
  }
  if (findings.skipped(Skip::kProcess) > 0) {
    throw Error("no sample matches --process", "`jitagent report --by process` lists them.");
  }
  if (findings.skipped(Skip::kTime) > 0) {
    throw Error("no sample lies between --from and --to",
                fmt::format("The recording is {:.3f} seconds long.", seconds));
  }
  if (findings.skipped(Skip::kEvent) > 0) throw Error("no sample matches --event");
}

template <typename Row>
void sort_by_time(std::vector<Row>& rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return a.time_ns < b.time_ns; });
}

}  // namespace

Profile load(const LoadOptions& options) {
  check_options(options);
  return load(perf_data::Recording::open(options.input), options);
}

Profile load(perf_data::Recording recording, const LoadOptions& options) {
  allow_many_open_files();
  const perf_data::Metadata& metadata = recording.metadata();
  Survey survey(recording.size());
  const uint64_t sample_count = recording.read(survey).samples;
  if (survey.room == 0) {
    throw Error(recording.path() + " unpacks to far more records than any recording of its size",
                "It is probably corrupt. Record again, without -z.");
  }
  survey.samples_per_event.resize(metadata.events.size());
  const uint64_t first_ns = std::min(survey.first_ns, survey.last_ns);

  const SampleFilter filter(options, metadata.events, survey.samples_per_event, first_ns,
                            survey.last_ns);
  attribute::ProcessModel model(std::move(survey.changes));
  Profile profile = describe_recording(metadata, filter);
  profile.samples.reserve(sample_count);
  {
    attribute::Locator locator(model, metadata, survey.last_ns, locator_options(options));
    UserStacks user_stacks(locator, metadata);
    Attribution attribution(profile, model, locator, user_stacks, filter, options,
                            recording.size());
    const perf_data::PassSummary summary = recording.read(attribution);
    const Findings& findings = attribution.finish();
    refuse_empty_selection(profile, findings, static_cast<double>(survey.last_ns - first_ns) / 1e9);
    profile.diagnosis = findings.diagnose(profile, metadata, summary, locator, first_ns);
    user_stacks.add_to(profile.diagnosis);
  }
  sort_by_time(profile.samples);
  sort_by_time(profile.code_events);
  return profile;
}

}  // namespace jitagent::profile
