#include "tools/sampler/sampler.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <ctime>

#include "tests/support/catch.h"
#include "tests/support/scratch.h"
#include "tools/base/files.h"
#include "tools/perf_data/recording.h"
#include "tools/sampler/record_bytes.h"

namespace jitagent::sampler {
namespace {

constexpr size_t kSpinnerStackSize = size_t{1} << 20;

// A child whose one busy thread has a stack with readable memory right above it.
class SpinningChild {
 public:
  SpinningChild() : pid_(fork()) {
    if (pid_ == 0) spin_on_own_stack();
    clock_getcpuclockid(pid_, &clock_);
    let_run(20);
  }
  SpinningChild(const SpinningChild&) = delete;
  SpinningChild& operator=(const SpinningChild&) = delete;
  ~SpinningChild() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  pid_t pid() const { return pid_; }
  int64_t cpu_ms() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  }
  void let_run(int64_t milliseconds) const {
    for (const int64_t end = cpu_ms() + milliseconds; cpu_ms() < end;) usleep(1000);
  }

 private:
  [[noreturn]] static void spin_on_own_stack() {
    auto* memory = static_cast<char*>(mmap(nullptr, 2 * kSpinnerStackSize, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::memset(memory + kSpinnerStackSize, 1, kSpinnerStackSize);
    mprotect(memory + kSpinnerStackSize, kSpinnerStackSize, PROT_READ);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memory, kSpinnerStackSize);
    pthread_t thread;
    const auto spin = [](void*) -> void* {
      pthread_setname_np(pthread_self(), "spinner");
      while (true) __asm__ volatile("");
    };
    pthread_create(&thread, &attributes, spin, nullptr);
    while (true) pause();
  }

  pid_t pid_;
  clockid_t clock_{};
};

struct PieceContents : events::Visitor {
  explicit PieceContents(const std::string& path) {
    const auto source = perf_data::open(path);
    summary = source->read(*this);
    description = source->description();
  }
  void on_sample(const events::Sample& sample) override {
    ++samples_by_event[sample.event];
    largest_room = std::max(largest_room, sample.user_stack_room);
    if (sample.event == 0) first_ns = std::min(first_ns, sample.time_ns);
    if (sample.event == 0) last_ns = std::max(last_ns, sample.time_ns);
  }
  void on_mapping(const events::Mapping& mapping) override { names.insert(mapping.path); }
  void on_comm(const events::Comm& comm) override { names.insert(comm.name); }

  events::PassSummary summary;
  events::Description description;
  std::map<uint32_t, int64_t> samples_by_event;
  std::set<std::string> names;
  uint64_t largest_room = 0;
  uint64_t first_ns = UINT64_MAX;
  uint64_t last_ns = 0;
};

Plan plan_for(const SpinningChild& child) {
  Plan plan;
  plan.event = parse_event("cpu-clock:u").value();
  plan.frequency_hz = 200;
  plan.for_unwinding = true;
  plan.pids = {child.pid()};
  return plan;
}

bool may_sample() {
  if (open_event(make_attributes(parse_event("cpu-clock:u").value(), 1, false), 0, -1)) return true;
  if (getenv("CI") != nullptr) FAIL("the kernel refuses perf_event_open");
  WARN("skipped: the kernel refuses perf_event_open");
  return false;
}

TEST_CASE("generic events are known by perf's names, and nothing else is") {
  CHECK(parse_event(" CPU-Cycles:u").value().name == "cycles:u");
  CHECK_FALSE(parse_event("cycles:u").value().in_kernel_code);
  CHECK_FALSE(parse_event("faults:k").value().in_user_code);
  for (const char* other :
       {"", ":u", "cycles:pp", "cycles,faults", "sched:sched_switch", "r01c2"}) {
    CHECK_FALSE(parse_event(other));
  }
}

TEST_CASE("pieces follow each other without a gap, and each can be read alone") {
  if (!may_sample()) return;
  const test::ScratchDir dir;
  const SpinningChild child;
  Sampler sampler(plan_for(child), dir / "0");
  const int64_t start_ms = child.cpu_ms();
  constexpr int kPieces = 10;
  for (int piece = 1; piece <= kPieces; ++piece) {
    child.let_run(40);
    if (piece < kPieces) sampler.next_piece(dir / std::to_string(piece));
  }
  const int64_t used_ms = child.cpu_ms() - start_ms;
  sampler.finish();

  int64_t samples = 0;
  uint64_t last_ns = 0;
  for (int piece = 0; piece < kPieces; ++piece) {
    PieceContents contents(dir / std::to_string(piece));
    CHECK(contents.summary.damage.empty());
    CHECK(contents.names.contains("spinner"));
    CHECK(contents.names.contains(link_target("/proc/self/exe")));
    CHECK(contents.first_ns > std::exchange(last_ns, contents.last_ns));
    samples += contents.samples_by_event[0];
  }
  // Each CPU may hold an unfinished period, and a few samples fall in the kernel.
  CHECK(samples * 5 >= used_ms * 9 / 10 - 5 * sysconf(_SC_NPROCESSORS_ONLN));
}

TEST_CASE("a stack copy ends with the stack, and another source can add its samples") {
  if (!may_sample()) return;
  const test::ScratchDir dir;
  const SpinningChild child;
  Plan plan = plan_for(child);
  NamedEvent added{"added", make_attributes(plan.event, 1, false)};
  added.attributes.sample_type = kSampleFields;
  plan.added_events = {added};
  Sampler sampler(plan, dir / "piece");
  std::string record;
  {
    const RecordScope scope(record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    append(record,
           SampleStart{kFirstEventId + 1, 1, child.pid(), child.pid(), monotonic_ns(), 1, 0});
  }
  sampler.add(record);
  child.let_run(50);
  sampler.finish();

  PieceContents contents(dir / "piece");
  CHECK(contents.description.events.at(1).name == "added");
  CHECK(contents.samples_by_event[1] == 1);
  CHECK(contents.largest_room > 0);
  CHECK(contents.largest_room < 32768);
}

}  // namespace
}  // namespace jitagent::sampler
