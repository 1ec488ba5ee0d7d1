#include "tools/sampler/sampler.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <bit>
#include <cerrno>
#include <csignal>

#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

// Tells perf that it may sort and deliver what came before the previous such record.
constexpr uint32_t kFinishedRound = 68;
constexpr int kLongestWaitMs = 250;
constexpr size_t kFlushSize = size_t{256} << 10;
constexpr size_t kWordSize = sizeof(uint64_t);

#if defined(__aarch64__)
constexpr unsigned kStackPointer = 31;
#else
constexpr unsigned kStackPointer = 7;
#endif

NamedEvent event_of(const Plan& plan) {
  NamedEvent event{plan.event.name,
                   make_attributes(plan.event, plan.frequency_hz, plan.for_unwinding)};
  event.attributes.enable_on_exec = plan.starts_at_exec ? 1 : 0;
  return event;
}

bool is_anonymous_data(std::string_view mmap_record) {
  constexpr size_t kPathOffset = 72;
  return (value_at<perf_event_header>(mmap_record, 0).misc & PERF_RECORD_MISC_MMAP_DATA) != 0 &&
         mmap_record.substr(kPathOffset).starts_with("//anon");
}

}  // namespace

Sampler::Sampler(Plan plan, const std::string& first_piece)
    : plan_(std::move(plan)),
      event_(event_of(plan_)),
      kernel_(event_, plan_.pids),
      stop_signal_(eventfd(0, EFD_CLOEXEC)),
      pids_(plan_.pids.begin(), plan_.pids.end()) {
  if (!stop_signal_) throw Error::from_errno(errno, "cannot start sampling");
  begin_piece(first_piece, !plan_.starts_at_exec);
  thread_ = std::thread([this] { run(); });
}

Sampler::~Sampler() {
  stop_thread();
}

void Sampler::next_piece(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  drain();
  piece_->finish();
  begin_piece(path, true);
}

void Sampler::add(std::string_view records) {
  const std::lock_guard lock(mutex_);
  if (!failure_) pending_ += records;
}

std::vector<pid_t> Sampler::pids() {
  const std::lock_guard lock(mutex_);
  return {pids_.begin(), pids_.end()};
}

void Sampler::finish() {
  stop_thread();
  kernel_.disable();
  const std::lock_guard lock(mutex_);
  try {
    if (failure_) throw Error(*failure_);
    drain();
    if (const uint64_t lost = kernel_.lost_records(); lost > reported_lost_) {
      const RecordScope record(pending_, PERF_RECORD_LOST, 0);
      append(pending_, kFirstEventId, lost - reported_lost_, Trailer{.time_ns = monotonic_ns()});
    }
    flush();
  } catch (const Error&) {
    piece_->finish();
    throw;
  }
  piece_->finish();
}

// The events are on by now, so a mapping is in /proc, in a ring, or in both.
void Sampler::begin_piece(const std::string& path, bool describe_processes) {
  std::vector<NamedEvent> events = plan_.added_events;
  events.insert(events.begin(), event_);
  piece_ = Piece(path, std::move(events), plan_.command_line);
  if (plan_.event.in_kernel_code) describe_kernel(pending_);
  for (const pid_t pid : pids_) {
    if (describe_processes) describe_process(pid, plan_.for_unwinding, plan_.substitutes, pending_);
  }
  append(pending_, perf_event_header{kFinishedRound, 0, sizeof(perf_event_header)});
  flush();
}

void Sampler::run() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::vector<pollfd> watched = {{stop_signal_.get(), POLLIN, 0}};
  for (const int fd : kernel_.descriptors()) watched.push_back({fd, POLLIN, 0});
  while (poll(watched.data(), watched.size(), kLongestWaitMs) <= 0 || watched[0].revents == 0) {
    const std::lock_guard lock(mutex_);
    try {
      drain();
    } catch (const Error& error) {
      failure_ = error;
    } catch (const std::exception& error) {
      failure_ = Error(error.what());
    }
    if (failure_) {
      kernel_.disable();
      has_failed_ = true;
      return;
    }
  }
}

void Sampler::stop_thread() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_signal_.get(), 1);
  thread_.join();
}

void Sampler::drain() {
  bool took_any = !pending_.empty();
  kernel_.read([&](std::string_view record) {
    take(record);
    took_any = true;
    if (pending_.size() >= kFlushSize) flush();
  });
  stack_ends_.end_round();
  std::erase_if(pids_, [](pid_t pid) { return kill(pid, 0) != 0 && errno == ESRCH; });
  if (!took_any) return;
  append(pending_, perf_event_header{kFinishedRound, 0, sizeof(perf_event_header)});
  flush();
}

// The kernel has an id for each thread and CPU. In the piece they all become one.
void Sampler::take(std::string_view record) {
  const auto header = value_at<perf_event_header>(record, 0);
  if (header.type == PERF_RECORD_SAMPLE) return take_sample(record);
  if (header.type == PERF_RECORD_MMAP2 && is_anonymous_data(record)) return;
  auto trailer = value_at<Trailer>(record, record.size() - sizeof(Trailer));
  trailer.id = kFirstEventId;
  std::string_view body = record.substr(sizeof header);
  body.remove_suffix(sizeof trailer);

  append(pending_, header);
  if (header.type == PERF_RECORD_FORK) {
    pids_.insert(value_at<pid_t>(body, 0));
  } else if (header.type == PERF_RECORD_EXIT) {
    stack_ends_.forget_thread(trailer.tid);
  } else if (header.type == PERF_RECORD_LOST) {
    append(pending_, kFirstEventId);
    body.remove_prefix(kWordSize);
    reported_lost_ += value_at<uint64_t>(body, 0);
  }
  pending_ += body;
  append(pending_, trailer);
}

// A stack copy is its room, that many bytes, and the number of them that the kernel filled.
void Sampler::take_sample(std::string_view record) {
  const auto header = value_at<perf_event_header>(record, 0);
  const auto start = value_at<SampleStart>(record, sizeof header);
  const RecordScope scope(pending_, header.type, header.misc);
  append(pending_, kFirstEventId);
  const size_t after_id = sizeof header + kWordSize;
  const size_t abi_offset = sizeof header + sizeof start + start.chain_length * kWordSize;
  if (!plan_.for_unwinding || value_at<uint64_t>(record, abi_offset) == PERF_SAMPLE_REGS_ABI_NONE) {
    pending_ += record.substr(after_id);
    return;
  }
  const auto offset_of_register = [&](unsigned number) {
    const uint64_t lower = event_.attributes.sample_regs_user & ((uint64_t{1} << number) - 1);
    return abi_offset + (1 + std::popcount(lower)) * kWordSize;
  };
  const size_t room_offset = offset_of_register(63);
  const auto room = value_at<uint64_t>(record, room_offset);
  uint64_t used = value_at<uint64_t>(record, record.size() - kWordSize);
  if (used == room) {
    const auto sp = value_at<uint64_t>(record, offset_of_register(kStackPointer));
    used = std::min(used, stack_ends_.bytes_above(start.pid, start.tid, sp));
  }
  // A spare word tells readers that the stack ended before the room did.
  const uint64_t kept_room = std::min(room, (used / kWordSize + 1) * kWordSize);
  pending_ += record.substr(after_id, room_offset - after_id);
  append(pending_, kept_room);
  if (room == 0) return;
  pending_.append(record.substr(room_offset + kWordSize, used)).append(kept_room - used, '\0');
  append(pending_, used);
}

void Sampler::flush() {
  piece_->write(pending_);
  pending_.clear();
}

}  // namespace jitagent::sampler
