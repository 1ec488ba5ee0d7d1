#include "tools/sampler/watched_thread.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/uio.h>

#include <array>

#include "tools/base/text.h"
#include "tools/events/records.h"
#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

// What is left of a record's 16-bit size, beside the sample's other fields.
constexpr uint64_t kCopyPerRecord = 65280;
// Up to JDK 12, a read from a socket alone has a frame of 64 KiB.
constexpr uint64_t kLargestCopy = 4 * kCopyPerRecord;

FileDescriptor open_in_proc(pid_t pid, pid_t tid, const char* name) {
  return FileDescriptor(
      open(fmt::format("/proc/{}/task/{}/{}", pid, tid, name).c_str(), O_RDONLY | O_CLOEXEC));
}

using Line = std::array<char, 256>;

bool read_line(const FileDescriptor& file, Line& line) {
  const ssize_t size = pread(file.get(), line.data(), line.size() - 1, 0);
  line[std::max<ssize_t>(size, 0)] = '\0';
  return size > 0;
}

}  // namespace

WatchedThread::WatchedThread(pid_t pid, pid_t tid)
    : pid_(pid), tid_(tid), counts_file_(open_in_proc(pid, tid, "schedstat")) {}

bool WatchedThread::look(const Look& look) {
  std::optional<SchedulerCounts> now = read_counts();
  const std::optional<SchedulerCounts> before = counts_;
  if (!wait_ || now != before) {
    if (wait_) write(*wait_, waited_ns_, look);
    wait_.reset();
    // A stack is sound only if the thread did not run while it was read.
    for (int attempt = 0; attempt < 3 && now && !wait_; ++attempt) {
      wait_ = read_wait(look.stack_ends);
      if (!wait_) break;
      if (const auto after = read_counts(); after != std::exchange(now, after)) wait_.reset();
    }
  }
  counts_ = now;
  seen_ns_ = look.now_ns;
  if (!now) {
    look.stack_ends.forget_thread(tid_);
    return false;
  }
  if (!before) return true;  // it is new, and its time starts here

  if (wait_) {
    waited_ns_ += static_cast<int64_t>(look.interval_ns);
    if (waited_ns_ >= static_cast<int64_t>(look.longest_ns)) write(*wait_, waited_ns_, look);
    return true;
  }
  // It runs, which the kernel samples, or it is ready to. Its recent past tells which is likelier.
  const auto queued = static_cast<double>(now->queued_ns - before->queued_ns);
  const auto ready = queued + static_cast<double>(now->running_ns - before->running_ns);
  queued_ns_ += static_cast<int64_t>(static_cast<double>(look.interval_ns) *
                                     (ready == 0 ? 1 : queued / ready));
  write({.pc = events::kWaitingForCpu, .stack = {}}, queued_ns_, look);
  return true;
}

std::optional<WatchedThread::SchedulerCounts> WatchedThread::read_counts() const {
  Line line;
  if (!read_line(counts_file_, line)) return std::nullopt;
  char* rest = line.data();
  return SchedulerCounts{std::strtoull(rest, &rest, 10), std::strtoull(rest, &rest, 10),
                         std::strtoull(rest, &rest, 10)};
}

// The file says "running", or else ends with the stack pointer and the program counter.
std::optional<WatchedThread::Wait> WatchedThread::read_wait(StackEnds& stack_ends) const {
  Line line;
  if (!read_line(open_in_proc(pid_, tid_, "syscall"), line)) return std::nullopt;
  const Strings words = split(line.data(), " \n");
  if (words.size() < 3) return std::nullopt;
  Wait wait;
  wait.sp = std::strtoull(words[words.size() - 2].c_str(), nullptr, 16);
  wait.pc = std::strtoull(words.back().c_str(), nullptr, 16);
  if (wait.pc == 0) return wait;  // a main thread that has exited before the others

  const uint64_t size = stack_ends.bytes_above(pid_, tid_, wait.sp);
  wait.stack.resize(std::min(size, kLargestCopy));
  const iovec ours{wait.stack.data(), wait.stack.size()};
  const iovec theirs{reinterpret_cast<void*>(wait.sp), wait.stack.size()};
  const ssize_t copied = process_vm_readv(tid_, &ours, 1, &theirs, 1, 0);
  wait.stack.resize(std::max<ssize_t>(copied, 0) / 8 * 8);
  return wait;
}

void WatchedThread::write(const Wait& wait, int64_t& time_ns, const Look& look) const {
  const auto period_ns = static_cast<int64_t>(look.period_ns);
  const int64_t whole_ns = (time_ns + period_ns / 2) / period_ns * period_ns;
  if (whole_ns <= 0) return;
  time_ns -= whole_ns;
  if (wait.pc == 0) return;

  // What one sample cannot hold goes before it, in samples that stand for no time.
  for (size_t offset = kCopyPerRecord; offset < wait.stack.size(); offset += kCopyPerRecord) {
    write_sample(wait, offset, 0, look.records);
  }
  write_sample(wait, 0, whole_ns, look.records);
}

void WatchedThread::write_sample(const Wait& wait, size_t stack_offset, uint64_t period_ns,
                                 std::string& records) const {
  const RecordScope record(records, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
  append(records, SampleStart{kFirstEventId + 1, wait.pc, pid_, tid_, seen_ns_, period_ns, 0});
  if (wait.pc == events::kWaitingForCpu) {
    return append(records, uint64_t{PERF_SAMPLE_REGS_ABI_NONE}, uint64_t{0});
  }
  // A spare word tells readers that the stack ended before the room did.
  const std::string_view part = std::string_view(wait.stack).substr(stack_offset, kCopyPerRecord);
  const uint64_t used = part.size();
  const uint64_t room = std::min(used + sizeof(uint64_t), kCopyPerRecord);
  append(records, uint64_t{PERF_SAMPLE_REGS_ABI_64}, wait.sp + stack_offset, wait.pc, room);
  records.append(part).append(room - used, '\0');
  append(records, used);
}

}  // namespace jitagent::sampler
