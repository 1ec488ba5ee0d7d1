#include "tools/attribute/code_events.h"

#include <span>

namespace jitagent::attribute {
namespace {

using jit_code::Residence;
using jit_code::TimedDump;
using profile::CodeEvent;

// Two writers in one process describe the same code; it must count once.
bool is_described_in(std::span<TimedDump* const> dumps, const Residence& residence) {
  return std::any_of(dumps.begin(), dumps.end(), [&](const TimedDump* dump) {
    process::Validity unused;
    return residence.load_ns < dump->limits().trusted_until_ns &&
           dump->code().find_at(residence.begin, residence.load_ns, unused).kind >=
               jit_code::CodeMatch::Kind::kLate;
  });
}

// A load is backdated so that it covers its first samples. On a timeline, the report is closer.
uint64_t reported_ns(const TimedDump& dump, const Residence& residence) {
  const uint64_t time = dump.body_of(residence).reported_time;
  if (time == 0 || !dump.clock().is_known()) return residence.load_ns;
  return std::max(residence.load_ns, dump.clock().to_recording_ns(time));
}

}  // namespace

void append_code_events(const process::Process& process, profile::ProcessId id,
                        const jit_code::ProcessDumps& found, FrameNamer& namer,
                        profile::Profile& profile) {
  for (size_t rank = 0; rank < found.dumps.size(); ++rank) {
    TimedDump& dump = *found.dumps[rank];
    for (const Residence& residence : dump.code().residences()) {
      const uint64_t end_ns = std::min(residence.end_of_life_ns(), dump.limits().trusted_until_ns);
      const uint64_t load_ns =
          std::max(std::min(reported_ns(dump, residence), end_ns), profile.start_ns);
      if (load_ns > profile.end_ns || end_ns <= std::max(residence.load_ns, profile.start_ns) ||
          is_described_in(std::span(found.dumps).first(rank), residence)) {
        continue;
      }
      const profile::Frame frame = namer.frame_of(
          {.process = &process, .dumps = &found, .dump = &dump, .residence = &residence});
      CodeEvent event{.time_ns = load_ns,
                      .runtime_addr = residence.begin,
                      .size = residence.end - residence.begin,
                      .process = id,
                      .function = frame.function,
                      .category = frame.category,
                      .tier = frame.tier};
      profile.code_events.push_back(event);
      if (end_ns > profile.end_ns) continue;
      event.time_ns = end_ns;
      event.kind = CodeEvent::Kind::kUnload;
      profile.code_events.push_back(event);
    }
  }
}

}  // namespace jitagent::attribute
