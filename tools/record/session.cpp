#include "tools/record/session.h"

#include <algorithm>

#include "tools/record/agents.h"

namespace jitagent::record {
namespace {

constexpr double kShortestWatchSeconds = 0.1;
constexpr double kLongestWatchSeconds = 0.5;
constexpr double kWatchesPerPiece = 40;
// By then a command has loaded its runtime, and one that is shorter is spared the work.
constexpr double kReadSymbolsAfterSeconds = 1;

bool has_passed(std::optional<double> time) {
  return time && now_seconds() >= *time;
}

}  // namespace

Session::Session(const Strings& command, const std::vector<Target>& targets, Settings settings,
                 const WorkDir& work, SymbolReader& symbols)
    : settings_(std::move(settings)), symbols_(symbols), piece_(work.perf_data()) {
  check_agent_options(settings_);
  if (settings_.wall) {
    for (const Target& target : targets) sampler::require_readable_stacks(target.pid());
  }
  recorder_ = make_recorder(settings_, signals_);
  const Surroundings around{settings_, work, signals_};
  subject_ =
      targets.empty() ? prepare_command(command, around) : prepare_processes(targets, around);

  sampler::Plan plan = subject_->plan();
  plan.frequency_hz =
      frequency_for(settings_, plan.for_unwinding ? Stacks::kUnwind : Stacks::kFramePointers);
  pids_ = plan.pids;
  const uint32_t frequency_hz = plan.frequency_hz;
  if (settings_.wall) {
    if (targets.empty()) sampler::require_readable_stacks(pids_.front());
    plan.added_events = {sampler::waiting_event(frequency_hz)};
  }
  recorder_->start(std::move(plan), piece_);
  if (settings_.wall) waits_.emplace(*sampler(), frequency_hz);
  // perf's arguments can change what is sampled, and when.
  if (settings_.perf_arguments.empty()) meter_.emplace(pids_);
  piece_start_ = now_seconds();
  if (settings_.seconds) deadline_ = piece_start_ + *settings_.seconds;
  subject_->begin();
}

bool Session::run_until(std::optional<double> time) {
  while (!is_interrupted_ && !recorder_->has_ended() && !has_passed(deadline_)) {
    if (meter_) meter_->update();
    if (!subject_->keep_watch()) break;
    if (symbols_.can_start() && has_passed(piece_start_ + kReadSymbolsAfterSeconds)) {
      symbols_.start(sampler() != nullptr ? sampler()->pids() : pids_, recorder_->samples_kernel());
    }
    const double next_watch = now_seconds() + watch_seconds();
    const auto signal = signals_.next(
        std::min({next_watch, deadline_.value_or(next_watch), time.value_or(next_watch)}));
    is_interrupted_ = signal && subject_->on_signal(*signal);
    if (!is_interrupted_ && has_passed(time) && !has_passed(deadline_)) return true;
  }
  return false;
}

// Waking up is most of what an idle recorder costs. A process that ends takes the CPU time since
// the last look with it, so the looks grow rarer only as that becomes a smaller share.
double Session::watch_seconds() const {
  if (subject_->needs_close_watch()) return kShortestWatchSeconds;
  return std::clamp((now_seconds() - piece_start_) / kWatchesPerPiece, kShortestWatchSeconds,
                    kLongestWatchSeconds);
}

void Session::next_piece(const std::string& path) {
  if (sampler() == nullptr) {
    throw Error("perf cannot go on in another file without a gap",
                "Leave out --perf and --perf-arg, and use -e cpu-clock.");
  }
  if (settings_.every) subject_->before_next_piece(sampler()->pids());
  if (waits_) waits_->flush();
  sampler()->next_piece(path);
  note_cpu_time();
  piece_ = path;
  piece_start_ = now_seconds();
}

RecordResult Session::finish() {
  if (waits_) waits_->flush();
  waits_.reset();
  const bool ended_early =
      recorder_->has_ended() && !std::all_of(pids_.begin(), pids_.end(), is_exiting);
  if (!ended_early) note_cpu_time();
  std::optional<Error> failure = recorder_->stop();
  if (ended_early && !failure) {
    failure = Error("perf ended before the recording was over, so the profile is short",
                    "Something may have killed it, or the command ran a set-user-id program.");
  }
  if (failure) print_warning(failure->what(), failure->cure());
  RecordResult result = subject_->end(sampler() == nullptr);
  result.is_whole &= !failure;
  return result;
}

void Session::note_cpu_time() {
  try {
    if (meter_) meter_->write_beside(piece_);
  } catch (const Error& error) {
    print_warning(error.what(), "The profile will not show CPU time that no sample saw.");
  }
}

}  // namespace jitagent::record
