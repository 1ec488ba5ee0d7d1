#include "tools/jit_code/timed_dump.h"

#include <fmt/core.h>

#include <unordered_map>

namespace jitagent::jit_code {
namespace {

using process::saturating_add;

constexpr uint64_t kSecondNs = 1'000'000'000;

// A runtime usually closes its dump just before it exits, and compiles nothing more. If the process
// ends within this time of that, its last samples keep their names.
constexpr uint64_t kShutdownNs = kSecondNs;

// Decoding a function's lines brings the dump's pages around them into resident memory.
// Bringing them back takes time, so only a large dump's are dropped.
constexpr uint64_t kDecodesPerEviction = 128;
constexpr uint64_t kLargeDumpSize = uint64_t{128} << 20;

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

// Some writers let a forked child append to its parent's dump.
std::set<uint32_t> writers_of(const jitdump::Dump& dump) {
  std::set<uint32_t> pids;
  for (const jitdump::Body& body : dump.bodies()) pids.insert(body.pid);
  return pids;
}

}  // namespace

DumpClock::DumpClock(jitdump::Clock clock, const events::Description& recording)
    : clock_(clock), recording_(recording) {
  switch (clock) {
    case jitdump::Clock::kMonotonicNs:
      known_ = recording.clock == events::Clock::kMonotonic;
      break;
    case jitdump::Clock::kCpuCounter:
      known_ = recording.clock == events::Clock::kPerfDefault && recording.counter;
      break;
    case jitdump::Clock::kWallSeconds:
      known_ = recording.clock != events::Clock::kNone && recording.wall_clock;
      break;
  }
}

uint64_t DumpClock::uncertainty_ns() const {
  return !known_ ? kNever : clock_ == jitdump::Clock::kWallSeconds ? kSecondNs : 0;
}

uint64_t DumpClock::to_recording_ns(uint64_t timestamp) const {
  if (!known_ || clock_ == jitdump::Clock::kMonotonicNs) return timestamp;
  if (clock_ == jitdump::Clock::kCpuCounter) return recording_.counter->to_ns(timestamp);
  const uint64_t sum = saturating_add(timestamp * kSecondNs, recording_.wall_clock->time_ns);
  return sum - std::min(sum, recording_.wall_clock->unix_ns);
}

TimedDump::TimedDump(jitdump::Dump dump, const events::Description& recording, const Reader& reader)
    : dump_(std::move(dump)),
      runtime_(&reader.runtime == &runtimes::generic() ? runtimes::recognise(dump_)
                                                       : reader.runtime),
      clock_(dump_.header().clock, recording),
      end_ns_(reader.end_ns),
      writers_(writers_of(dump_)),
      code_(find_residences(reader.child_pid.value_or(dump_.header().pid)), find_limits()),
      has_lines_(std::ranges::any_of(dump_.bodies(), &jitdump::Body::has_lines)),
      sources_(dump_.bodies().size()) {}

std::vector<Residence> TimedDump::find_residences(uint32_t writer) const {
  const std::vector<jitdump::Body>& bodies = dump_.bodies();
  // Names are left unread where possible: they lie all over the file.
  const bool states_kinds = std::ranges::any_of(
      bodies, [](const jitdump::Body& body) { return body.kind != jitdump::CodeKind::kCompiled; });
  std::vector<Residence> residences;
  residences.reserve(bodies.size());
  for (uint32_t index = 0; index < bodies.size(); ++index) {
    const jitdump::Body& body = bodies[index];
    if (writers_.size() > 1 && body.pid != writer) continue;
    Residence stay{.begin = body.runtime_addr,
                   .end = body.runtime_addr + body.size,
                   .body = index,
                   .kind = states_kinds ? body.kind : runtime_.kind_of(body)};
    if (clock_.is_known()) stay.load_ns = clock_.to_recording_ns(body.load_time);
    if (clock_.is_known() && body.unload_time != jitdump::kNever) {
      stay.unload_ns = std::max(stay.load_ns, clock_.to_recording_ns(body.unload_time));
    }
    residences.push_back(stay);
  }
  return residences;
}

CodeMap::Limits TimedDump::find_limits() const {
  uint64_t began = runtime_.dump_header_has_wall_time ? jitdump::kNever : dump_.header().timestamp;
  for (const jitdump::Body& body : dump_.bodies()) {
    began = std::min(began, std::max(body.load_time, body.reported_time));
  }
  if (const auto& vm = dump_.contents().vm) began = std::max(began, vm->complete_since);
  return {
      .uncertainty_ns = clock_.uncertainty_ns(),
      .trusted_until_ns = end_of_trust(dump_.contents(), clock_, end_ns_),
      .torn_ns = time_of_tear(dump_.contents(), clock_, end_ns_),
      .began_ns = clock_.is_known() && began != jitdump::kNever ? clock_.to_recording_ns(began) : 0,
      .late_load_window_ns = runtime_.late_load_window_ns};
}

const jitdump::SourceMap& TimedDump::source_of(const Residence& residence) {
  std::unique_ptr<jitdump::SourceMap>& source = sources_[residence.body];
  if (!source) {
    if (++decoded_count_ % kDecodesPerEviction == 0 &&
        dump_.file().bytes().size() > kLargeDumpSize) {
      dump_.file().evict(0, UINT64_MAX);
    }
    source = std::make_unique<jitdump::SourceMap>(dump_, body_of(residence));
  }
  return *source;
}

const runtimes::VmFrames* TimedDump::vm_frames() {
  if (!vm_frames_) {
    const bool same_clock =
        clock_.is_known() && dump_.header().clock == jitdump::Clock::kMonotonicNs;
    vm_frames_ =
        same_clock && runtime_.open_frames != nullptr ? runtime_.open_frames(dump_) : nullptr;
  }
  return vm_frames_->get();
}

const std::string& TimedDump::suffix_of(const Residence& residence) {
  if (suffixes_.empty()) make_suffixes();
  return suffixes_[residence.body];
}

void TimedDump::make_suffixes() {
  suffixes_.resize(dump_.bodies().size());
  const std::vector<std::optional<uint8_t>> shares = code_.lifetime_shares(end_ns_);
  std::unordered_map<std::string_view, uint32_t> count_by_name;
  std::unordered_map<uint64_t, uint32_t> number_by_load;  // a moved body keeps its number
  for (size_t i = 0; i < shares.size(); ++i) {
    const Residence& residence = code_.residences()[i];
    const jitdump::Body& body = body_of(residence);
    const auto [entry, is_new] = number_by_load.try_emplace(body.first_load_offset);
    if (is_new) entry->second = count_by_name[body.name]++;
    std::string& suffix = suffixes_[residence.body];
    if (entry->second > 0) suffix += fmt::format("~{}", entry->second);
    if (shares[i] && clock_.is_known()) suffix += fmt::format("%{}", *shares[i]);
  }
}

}  // namespace jitagent::jit_code
