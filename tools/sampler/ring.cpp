#include "tools/sampler/ring.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "tools/base/error.h"
#include "tools/base/files.h"
#include "tools/sampler/event.h"
#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

constexpr size_t kSmallestRing = size_t{128} << 10;  // room for two of the largest records
constexpr size_t kLargestRing = size_t{32} << 20;
constexpr size_t kAllRings = size_t{256} << 20;

// The list reads like "0-3,6".
std::vector<int> online_cpus() {
  const std::string list = read_text_file("/sys/devices/system/cpu/online")
                               .value_or(fmt::format("0-{}", sysconf(_SC_NPROCESSORS_CONF) - 1));
  std::vector<int> cpus;
  for (const std::string& range : split(list, ",")) {
    const int64_t last = leading_number(range.substr(range.find('-') + 1)).value_or(-1);
    for (int64_t cpu = leading_number(range).value_or(0); cpu <= last; ++cpu) {
      cpus.push_back(static_cast<int>(cpu));
    }
  }
  return cpus;
}

}  // namespace

// The ring belongs to an idle event on ourselves. One on a sampled thread would end with that
// thread, and then wake us without pause.
std::unique_ptr<Ring> Ring::map(int cpu, size_t size, size_t spare_size) {
  perf_event_attr idle{};
  idle.size = PERF_ATTR_SIZE_VER5;
  idle.type = PERF_TYPE_SOFTWARE;
  idle.config = PERF_COUNT_SW_DUMMY;
  idle.disabled = idle.exclude_kernel = idle.exclude_hv = 1;
  idle.use_clockid = 1;
  idle.clockid = CLOCK_MONOTONIC;
  idle.watermark = 1;
  idle.wakeup_watermark = size - std::min(spare_size, size / 4 * 3);
  FileDescriptor owner = open_event(idle, getpid(), cpu);
  if (!owner) throw Error::from_errno(errno, "cannot make a buffer for samples");
  void* mapping =
      mmap(nullptr, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
  if (mapping == MAP_FAILED) return nullptr;
  return std::unique_ptr<Ring>(new Ring(cpu, std::move(owner), mapping, size));
}

Ring::Ring(int cpu, FileDescriptor owner, void* mapping, size_t size)
    : cpu_(cpu),
      owner_(std::move(owner)),
      control_(static_cast<perf_event_mmap_page*>(mapping)),
      data_(static_cast<const char*>(mapping) + getpagesize(), size) {}

Ring::~Ring() {
  munmap(control_, getpagesize() + data_.size());
}

void Ring::read(const std::function<void(std::string_view record)>& visit) {
  const uint64_t head = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
  for (uint64_t tail = control_->data_tail; tail < head;) {
    // Records are aligned to eight bytes, so a header never wraps.
    const std::string_view rest = data_.substr(tail % data_.size());
    const size_t size = value_at<perf_event_header>(rest, 0).size;
    if (size < sizeof(perf_event_header)) throw Error("the kernel's sample buffer is damaged");
    if (size <= rest.size()) {
      visit(rest.substr(0, size));
    } else {
      visit(joined_.assign(rest).append(data_.substr(0, size - rest.size())));
    }
    tail += size;
    __atomic_store_n(&control_->data_tail, tail, __ATOMIC_RELEASE);
  }
}

std::vector<std::unique_ptr<Ring>> map_rings(size_t spare_size) {
  const std::vector<int> cpus = online_cpus();
  const size_t share = std::bit_floor(kAllRings / std::max<size_t>(cpus.size(), 1));
  for (size_t size = std::min({std::bit_ceil(spare_size / 3 * 4), kLargestRing, share});
       size >= kSmallestRing; size /= 2) {
    std::vector<std::unique_ptr<Ring>> rings;
    for (const int cpu : cpus) {
      std::unique_ptr<Ring> ring = Ring::map(cpu, size, spare_size);
      if (!ring) break;
      rings.push_back(std::move(ring));
    }
    if (rings.size() == cpus.size()) return rings;
  }
  throw Error("this user may not lock enough memory for samples",
              "Raise ulimit -l, or end this user's other recordings.");
}

}  // namespace jitagent::sampler
