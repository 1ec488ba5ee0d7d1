#include "agent/jvmti/code_reporter.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "agent/common/messages.h"
#include "agent/jvmti/frames/frame_rules.h"

namespace jitagent::jvmti {
namespace {

// Events wait for the Service Thread, so code runs before it is reported: for milliseconds as a
// rule, for much longer on a starved machine. libopagent never backdates into another owner's time.
constexpr uint64_t kLatenessNs = 2'000'000'000;

// Smaller gaps between stubs are alignment.
constexpr uint64_t kSmallestGap = 64;

uint64_t start_time_ns(Arrival arrival) {
  const uint64_t now_ns = agent::monotonic_ns();
  return arrival != Arrival::kReplayed && now_ns > kLatenessNs ? now_ns - kLatenessNs : 1;
}

// The compilers' work areas are listed as code but never run, and their addresses are reused
// without notice.
bool is_work_area(const std::string& name) {
  for (const char* part : {"CodeBuffer", "scratch_buffer", "Fill_buffer"}) {
    if (name.find(part) != std::string::npos) return true;
  }
  return false;
}

// From JDK 21 a compiler thread makes stubs during start-up. A replay that catches one half made
// takes its end to be null, and cuts the size to 32 bits. Its own event follows.
bool is_unfinished(const void* code, uint64_t size) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(code) + size) == 0;
}

}  // namespace

bool CodeReporter::start(const agent::Options& options) {
  const std::lock_guard lock(mutex_);
  if (!recorder_.start(options)) return false;
  verbose_ = options.verbose;
  if (options.unwind && !frames::kSupported) {
    agent::say(
        "unwind=on is not supported on this architecture; for Java stacks run with "
        "-XX:+PreserveFramePointer and use perf record -g");
  } else if (options.unwind) {
    tables_.emplace();
  }
  return true;
}

void CodeReporter::stop() {
  const std::lock_guard lock(mutex_);
  recorder_.stop();
  live_.clear();
  if (const auto tables = std::exchange(tables_, std::nullopt); tables && verbose_) {
    const frames::TableMaker::Counts& counts = tables->counts();
    agent::say(
        fmt::format("made {} unwinding tables; {} methods and {} stubs have an unknown shape",
                    counts.tables, counts.unknown_methods, counts.unknown_stubs));
  }
}

const Body* CodeReporter::find_same(uint64_t vma, const Body& body) {
  const Body* found = live_.find(vma);
  const bool same = found != nullptr && found->end == body.end && found->identity == body.identity;
  return same ? found : nullptr;
}

bool CodeReporter::has_method(const void* method, uint64_t vma, uint64_t size) {
  const std::lock_guard lock(mutex_);
  return find_same(vma, {vma + size, reinterpret_cast<uintptr_t>(method), false}) != nullptr;
}

void CodeReporter::report_method(const void* method, op_function function, Arrival arrival) {
  const std::string_view frames(reinterpret_cast<const char*>(function.frames),
                                function.frame_count * sizeof *function.frames);
  const Body body{function.vma + function.code_size, reinterpret_cast<uintptr_t>(method), false,
                  std::hash<std::string_view>()(frames)};
  const std::lock_guard lock(mutex_);
  const Body* known = find_same(function.vma, body);
  if (known == nullptr || known->lines_hash != body.lines_hash) write(function, body, arrival);
}

void CodeReporter::report_unload(const void* method, uint64_t vma, uint64_t end_time_ns) {
  const std::lock_guard lock(mutex_);
  if (const Body* found = live_.find(vma)) {
    // A replay can overtake the queue, and report the next owner before this event arrives.
    // Otherwise another id means that the method has been redefined.
    const Body& body = *found;
    const bool just_replayed =
        body.replayed_ns != 0 && agent::monotonic_ns() - body.replayed_ns < kLatenessNs;
    if (body.is_stub || (just_replayed && body.identity != reinterpret_cast<uintptr_t>(method)))
      return;
    live_.erase(vma);
  }
  recorder_.unload(vma, end_time_ns);
}

void CodeReporter::report_stub(const std::string& name, const void* code, uint64_t size,
                               Arrival arrival) {
  if (is_work_area(name) || is_unfinished(code, size)) return;
  op_function function{};
  function.size = sizeof function;
  function.name = name.c_str();
  function.vma = reinterpret_cast<uintptr_t>(code);
  function.code = code;
  function.code_size = size;
  function.kind = name == "Interpreter" ? OP_CODE_INTERPRETER : OP_CODE_STUB;
  const Body stub{function.vma + size, std::hash<std::string>()(name), true};

  const std::lock_guard lock(mutex_);
  if (find_same(function.vma, stub) != nullptr) return;
  size_t stubs_inside = 0;
  live_.for_each_overlapping(function.vma, stub.end, [&](uint64_t, const Body& other) {
    stubs_inside += other.is_stub ? 1 : 0;
  });
  // A replay lists a blob after the stubs in it, whose names are better. A live event for
  // their addresses means that they were freed.
  if (arrival != Arrival::kLive && stubs_inside >= (arrival == Arrival::kReplayed ? 1 : 2)) {
    write_gaps(function, stub.identity, arrival);
  } else {
    write(function, stub, arrival);
  }
}

void CodeReporter::write_gaps(op_function container, uint64_t identity, Arrival arrival) {
  const uint64_t end = container.vma + container.code_size;
  std::vector<std::pair<uint64_t, uint64_t>> gaps;
  uint64_t covered = container.vma;
  live_.for_each_overlapping(container.vma, end, [&](uint64_t vma, const Body& other) {
    if (vma >= covered + kSmallestGap) gaps.emplace_back(covered, vma);
    covered = std::max(covered, other.end);
  });
  if (end >= covered + kSmallestGap) gaps.emplace_back(covered, end);

  container.kind = OP_CODE_STUB;
  for (const auto& [gap_begin, gap_end] : gaps) {
    container.vma = gap_begin;
    container.code = reinterpret_cast<const void*>(gap_begin);
    container.code_size = gap_end - gap_begin;
    write(container, {gap_end, identity, true}, arrival);
  }
}

void CodeReporter::write(op_function function, Body body, Arrival arrival) {
  if (!recorder_.is_open()) return;
  // Whatever was here has ended without an event, except a blob that this stub is placed in.
  live_.for_each_overlapping(function.vma, body.end, [&](uint64_t vma, const Body& other) {
    if (body.is_stub && other.is_stub && vma < function.vma) return;
    recorder_.unload(vma);
    live_.erase(vma);
  });
  function.start_time_ns = start_time_ns(arrival);
  if (arrival == Arrival::kReplayed) body.replayed_ns = agent::monotonic_ns();
  if (tables_) function.unwind = tables_->make(function);
  if (recorder_.write(function)) live_.put(function.vma, body);
}

}  // namespace jitagent::jvmti
