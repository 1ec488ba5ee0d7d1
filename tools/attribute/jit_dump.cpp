#include "tools/attribute/jit_dump.h"

#include <fmt/core.h>

#include <unordered_map>

namespace jitagent::attribute {
namespace {

constexpr uint64_t kSecondNs = 1'000'000'000;

// A runtime closes its dump while it shuts down, when it compiles nothing more.
constexpr uint64_t kShutdownNs = kSecondNs;

// Decoding a function's lines brings the dump's pages around them into resident memory.
constexpr uint64_t kDecodesPerEviction = 128;

uint64_t end_of_trust(const jitdump::Contents& contents, const DumpClock& clock, uint64_t end_ns) {
  if (!clock.is_known()) return kNever;
  uint64_t until_ns = kNever;
  if (contents.close_time) {
    const uint64_t close_ns =
        saturating_add(clock.to_recording_ns(*contents.close_time), clock.uncertainty_ns());
    if (saturating_add(close_ns, kShutdownNs) < end_ns) until_ns = close_ns;
  }
  if (contents.first_loss) {
    until_ns = std::min(until_ns, clock.to_recording_ns(contents.first_loss->time));
  }
  return until_ns;
}

uint64_t time_of_tear(const jitdump::Contents& contents, const DumpClock& clock, uint64_t end_ns) {
  if (!contents.tear) return kNever;
  const uint64_t torn_ns = clock.is_known() ? clock.to_recording_ns(contents.last_time) : 0;
  return torn_ns <= end_ns ? torn_ns : kNever;
}

// As the dump says or, in other writers' dumps, as the name suggests.
jitdump::CodeKind infer_kind(const jitdump::Body& function) {
  if (function.kind != jitdump::CodeKind::kCompiled) return function.kind;
  const std::string_view name = function.name;
  if (name == "Interpreter" || name.starts_with("BytecodeHandler:") ||
      name.starts_with("Builtin:Interpreter")) {
    return jitdump::CodeKind::kInterpreter;
  }
  const bool stub = name.starts_with("Builtin:") || name.starts_with("Stub:") ||
                    name.starts_with("stub<") || name.starts_with("StubRoutines") ||
                    name == "vtable stub" || name == "itable stub";
  return stub ? jitdump::CodeKind::kStub : jitdump::CodeKind::kCompiled;
}

// Some writers let a forked child append to its parent's dump.
std::set<uint32_t> writers_of(const jitdump::Dump& dump) {
  std::set<uint32_t> pids;
  for (const jitdump::Body& function : dump.bodies()) pids.insert(function.pid);
  return pids;
}

std::vector<Residence> bodies_of(const jitdump::Dump& dump, const DumpClock& clock, uint32_t writer,
                                 bool shared) {
  std::vector<Residence> bodies;
  bodies.reserve(dump.bodies().size());
  for (uint32_t index = 0; index < dump.bodies().size(); ++index) {
    const jitdump::Body& function = dump.bodies()[index];
    if (shared && function.pid != writer) continue;
    Residence body{.begin = function.runtime_addr,
                   .end = function.runtime_addr + function.size,
                   .function = index,
                   .nests = function.kind != jitdump::CodeKind::kCompiled};
    if (clock.is_known()) body.load_ns = clock.to_recording_ns(function.load_time);
    if (clock.is_known() && function.unload_time != jitdump::kNever) {
      body.unload_ns = std::max(body.load_ns, clock.to_recording_ns(function.unload_time));
    }
    bodies.push_back(body);
  }
  return bodies;
}

}  // namespace

DumpClock::DumpClock(jitdump::Clock clock, const perf_data::Metadata& metadata)
    : clock_(clock), metadata_(metadata) {
  // perf gives all events one clock.
  const perf_data::Event& event = metadata.events.front();
  if (!event.has(perf_data::kSampleTime)) return;
  switch (clock) {
    case jitdump::Clock::kMonotonicNs:
      known_ = event.clockid == perf_data::kClockMonotonic;
      break;
    case jitdump::Clock::kCpuCounter:
      known_ = !event.clockid && metadata.counter;
      break;
    case jitdump::Clock::kWallSeconds:
      known_ = metadata.clock.has_value();
      break;
  }
}

uint64_t DumpClock::uncertainty_ns() const {
  return !known_ ? kNever : clock_ == jitdump::Clock::kWallSeconds ? kSecondNs : 0;
}

uint64_t DumpClock::to_recording_ns(uint64_t timestamp) const {
  if (!known_ || clock_ == jitdump::Clock::kMonotonicNs) return timestamp;
  if (clock_ == jitdump::Clock::kCpuCounter) return metadata_.counter->to_ns(timestamp);
  const uint64_t sum = saturating_add(timestamp * kSecondNs, metadata_.clock->time_ns);
  return sum - std::min(sum, metadata_.clock->unix_ns);
}

JitDump::JitDump(jitdump::Dump dump, const perf_data::Metadata& metadata, uint64_t end_ns,
                 std::optional<uint32_t> child_pid)
    : dump_(std::move(dump)),
      clock_(dump_.header().clock, metadata),
      end_ns_(end_ns),
      trusted_until_ns_(end_of_trust(dump_.contents(), clock_, end_ns)),
      torn_ns_(time_of_tear(dump_.contents(), clock_, end_ns)),
      writers_(writers_of(dump_)),
      code_(bodies_of(dump_, clock_, child_pid.value_or(dump_.header().pid), writers_.size() > 1),
            {clock_.uncertainty_ns(), trusted_until_ns_, torn_ns_}),
      has_lines_(std::any_of(dump_.bodies().begin(), dump_.bodies().end(),
                             [](const jitdump::Body& function) { return function.has_lines; })),
      details_(dump_.bodies().size()) {}

jitdump::CodeKind JitDump::kind_of(const Residence& body) {
  std::optional<jitdump::CodeKind>& kind = details_[body.function].kind;
  if (!kind) kind = infer_kind(function_of(body));
  return *kind;
}

const jitdump::SourceMap& JitDump::source_of(const Residence& body) {
  std::unique_ptr<jitdump::SourceMap>& source = details_[body.function].source;
  if (!source) {
    if (++decoded_count_ % kDecodesPerEviction == 0) dump_.file().evict(0, UINT64_MAX);
    source = std::make_unique<jitdump::SourceMap>(dump_, function_of(body));
  }
  return *source;
}

const std::string& JitDump::suffix_of(const Residence& body) {
  if (suffixes_.empty()) make_suffixes();
  return suffixes_[body.function];
}

void JitDump::make_suffixes() {
  suffixes_.resize(dump_.bodies().size());
  const std::vector<std::optional<uint8_t>> shares = code_.lifetime_shares(end_ns_);
  std::unordered_map<std::string_view, uint32_t> count_by_name;
  std::unordered_map<uint64_t, uint32_t> number_by_load;  // a moved body keeps its number
  for (size_t i = 0; i < shares.size(); ++i) {
    const Residence& body = code_.bodies()[i];
    const jitdump::Body& function = function_of(body);
    const auto [entry, is_new] = number_by_load.try_emplace(function.load_offset);
    if (is_new) entry->second = count_by_name[function.name]++;
    std::string& suffix = suffixes_[body.function];
    if (entry->second > 0) suffix += fmt::format("~{}", entry->second);
    if (shares[i] && clock_.is_known()) suffix += fmt::format("%{}", *shares[i]);
  }
}

}  // namespace jitagent::attribute
