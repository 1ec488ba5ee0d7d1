#include "tools/sampler/kernel_events.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "tools/base/error.h"
#include "tools/base/files.h"
#include "tools/sampler/event.h"
#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

constexpr uint64_t kReadLostCount = 1 << 4;  // PERF_FORMAT_LOST

// A quarter of a second's samples. Each takes the room of a whole stack copy, however little of it
// the kernel fills.
size_t spare_size_for(const perf_event_attr& attributes) {
  const size_t sample_size = std::max<size_t>(attributes.sample_stack_user, 1024);
  return std::max<size_t>(sample_size * attributes.sample_freq / 4, size_t{768} << 10);
}

// There is a descriptor for each thread on each CPU.
void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Error cannot_sample(int error_number, const std::string& event) {
  if (error_number == ENOENT || error_number == EOPNOTSUPP || error_number == ENODEV) {
    return Error("this machine cannot sample " + event,
                 "Most virtual machines have no hardware counters. Use: -e cpu-clock");
  }
  if (error_number == EMFILE) {
    return Error("sampling needs a descriptor for each thread on each CPU, and there are too few",
                 "Raise the hard limit, as root: ulimit -Hn 1048576");
  }
  return Error::from_errno(error_number, "cannot sample " + event,
                           error_number == EACCES || error_number == EPERM
                               ? "Run jitagent as root, or see: jitagent doctor"
                               : "");
}

}  // namespace

// A thread that starts while we go through the list may or may not inherit the event. So the list
// is read again, and is_duplicate() deals with a thread that ends up with two.
KernelEvents::KernelEvents(const NamedEvent& event, const std::vector<pid_t>& pids)
    : event_(event) {
  constexpr int kMaxRounds = 4;
  allow_many_descriptors();
  rings_ = map_rings(spare_size_for(event.attributes));
  event_.attributes.read_format = kReadLostCount;
  std::set<std::string> seen;
  bool found_more = true;
  for (int round = 0; round < kMaxRounds && found_more; ++round) {
    found_more = false;
    for (const pid_t pid : pids) {
      for (const std::string& tid : list_directory(fmt::format("/proc/{}/task", pid))) {
        if (seen.insert(tid).second) found_more |= open_on_thread(std::stoi(tid));
      }
    }
    may_have_duplicates_ |= found_more && round > 0;
  }
  if (event.attributes.enable_on_exec != 0) return;
  for (const FileDescriptor& fd : opened_) ioctl(fd.get(), PERF_EVENT_IOC_ENABLE, 0);
}

// An event that new threads inherit can have a ring only if it is bound to one CPU.
bool KernelEvents::open_on_thread(pid_t tid) {
  for (const auto& ring : rings_) {
    FileDescriptor fd = open_event(event_.attributes, tid, ring->cpu());
    if (!fd && errno == EINVAL && event_.attributes.read_format != 0) {
      event_.attributes.read_format = 0;
      fd = open_event(event_.attributes, tid, ring->cpu());
    }
    if (!fd && errno == ESRCH) return false;  // it has just ended
    if (!fd || ioctl(fd.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->fd()) != 0) {
      throw cannot_sample(errno, event_.name);
    }
    opened_.push_back(std::move(fd));
  }
  return true;
}

void KernelEvents::read(const std::function<void(std::string_view record)>& visit) {
  for (const auto& ring : rings_) {
    ring->read([&](std::string_view record) {
      if (!may_have_duplicates_ || !is_duplicate(ring->cpu(), record)) visit(record);
    });
  }
}

// Of the events that sample one thread on one CPU, the first to be heard from counts.
bool KernelEvents::is_duplicate(int cpu, std::string_view record) {
  auto& ids = event_id_by_thread_and_cpu_;
  const uint32_t type = value_at<perf_event_header>(record, 0).type;
  if (type == PERF_RECORD_EXIT) {
    const pid_t tid = value_at<Trailer>(record, record.size() - sizeof(Trailer)).tid;
    ids.erase(ids.lower_bound({tid, 0}), ids.lower_bound({tid + 1, 0}));
  }
  if (type != PERF_RECORD_SAMPLE) return false;
  const auto sample = value_at<SampleStart>(record, sizeof(perf_event_header));
  return ids.try_emplace({sample.tid, cpu}, sample.id).first->second != sample.id;
}

std::vector<int> KernelEvents::descriptors() const {
  std::vector<int> fds;
  fds.reserve(rings_.size());
  for (const auto& ring : rings_) fds.push_back(ring->fd());
  return fds;
}

void KernelEvents::disable() {
  for (const FileDescriptor& fd : opened_) ioctl(fd.get(), PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t KernelEvents::lost_records() const {
  uint64_t lost = 0;
  for (const FileDescriptor& fd : opened_) {
    std::array<uint64_t, 2> count_and_lost{};
    if (::read(fd.get(), &count_and_lost, sizeof count_and_lost) > 0) lost += count_and_lost[1];
  }
  return lost;
}

}  // namespace jitagent::sampler
