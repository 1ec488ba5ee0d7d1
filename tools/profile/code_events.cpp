#include "tools/profile/code_events.h"

#include <span>

namespace jitagent::profile {
namespace {

using attribute::JitDump;

// Two writers in one process describe the same code; it must count once.
bool is_described_in(std::span<JitDump* const> dumps, const attribute::Residence& body) {
  return std::any_of(dumps.begin(), dumps.end(), [&](const JitDump* dump) {
    attribute::Validity unused;
    return body.load_ns < dump->trusted_until_ns() &&
           dump->code().find_at(body.begin, body.load_ns, unused).kind >=
               attribute::CodeMatch::Kind::kLate;
  });
}

// A load is backdated so that it covers its first samples. On a timeline, the report is closer.
uint64_t reported_ns(const JitDump& dump, const attribute::Residence& body) {
  const uint64_t time = dump.function_of(body).reported_time;
  if (time == 0 || !dump.clock().is_known()) return body.load_ns;
  return std::max(body.load_ns, dump.clock().to_recording_ns(time));
}

}  // namespace

void append_code_events(const attribute::Process& process, ProcessId id,
                        const attribute::ProcessDumps& found, FrameNamer& namer, Profile& profile) {
  for (size_t rank = 0; rank < found.dumps.size(); ++rank) {
    JitDump& dump = *found.dumps[rank];
    for (const attribute::Residence& body : dump.code().bodies()) {
      const uint64_t end_ns = std::min(body.end_of_life_ns(), dump.trusted_until_ns());
      const uint64_t load_ns =
          std::max(std::min(reported_ns(dump, body), end_ns), profile.start_ns);
      if (load_ns > profile.end_ns || end_ns <= std::max(body.load_ns, profile.start_ns) ||
          is_described_in(std::span(found.dumps).first(rank), body)) {
        continue;
      }
      CodeEvent event{load_ns,
                      body.begin,
                      body.end - body.begin,
                      id,
                      namer.function_of(process, dump, body),
                      category_of(dump.kind_of(body))};
      profile.code_events.push_back(event);
      if (end_ns > profile.end_ns) continue;
      event.time_ns = end_ns;
      event.kind = CodeEvent::Kind::kUnload;
      profile.code_events.push_back(event);
    }
  }
}

}  // namespace jitagent::profile
