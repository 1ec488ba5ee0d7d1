#include "tools/perf_data/metadata.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/base/text.h"
#include "tools/events/records.h"

namespace jitagent::perf_data {
namespace {

using events::CpuMode;

constexpr size_t kMaxBuildIdSize = 20;
constexpr uint64_t kUpdateName = 2;

std::string read_string(ByteReader& reader) {
  const uint32_t size = reader.u32();
  return std::string(padded_text(reader.bytes(size)));
}

std::string read_command_line(ByteReader section) {
  std::string line;
  for (size_t left = section.checked_count(section.u32(), 4, "arguments"); left > 0; --left) {
    line += read_string(section);
    if (left > 1) line += ' ';
  }
  return line;
}

void read_event_names(ByteReader section, std::vector<EventAttr>& events) {
  const uint32_t count = section.u32();
  const uint32_t attr_size = section.u32();
  for (size_t i = 0; i < std::min<size_t>(count, events.size()); ++i) {
    section.skip(attr_size);
    const uint64_t id_count = section.u32();
    std::string name = read_string(section);
    section.skip(id_count * sizeof(uint64_t));
    events[i].is_waiting = name == events::kWaitingEventName;
    if (!name.empty()) events[i].name = std::move(name);
  }
}

events::ClockReference read_clock_data(ByteReader section) {
  section.skip(8);  // version, clockid
  events::ClockReference clock;
  clock.unix_ns = section.u64();
  clock.time_ns = section.u64();
  return clock;
}

}  // namespace

std::string_view padded_text(Bytes field) {
  const std::string_view text = as_text(field);
  return text.substr(0, text.find('\0'));
}

void Metadata::describe_events() {
  for (const EventAttr& attr : attrs) events.push_back(attr.kind());
  // perf gives all events one clock.
  if (attrs.empty() || !attrs.front().has(kSampleTime)) return;
  const std::optional<int32_t> id = attrs.front().clockid;
  clock = !id                     ? events::Clock::kPerfDefault
          : id == kClockMonotonic ? events::Clock::kMonotonic
                                  : events::Clock::kOther;
}

void Metadata::add_event(EventAttr event, ByteReader ids) {
  if (attrs.size() == kMaxEvents) ids.fail(fmt::format("more than {} events", kMaxEvents));
  while (ids.remaining() >= sizeof(uint64_t)) event_by_id[ids.u64()] = attrs.size();
  attrs.push_back(std::move(event));
}

void Metadata::read_feature(uint64_t feature, ByteReader section) {
  switch (feature) {
    case kFeatureBuildId:
      while (!section.at_end()) {
        section.skip(4);  // type
        const uint16_t misc = section.u16();
        const uint16_t size = section.u16();
        if (size < kRecordHeaderSize) section.fail("a build id record is too short");
        read_build_id(misc, section.slice(size - kRecordHeaderSize));
      }
      break;
    case kFeatureHostname:
      host = read_string(section);
      break;
    case kFeatureOsRelease:
      os_release = read_string(section);
      break;
    case kFeatureArch:
      architecture = read_string(section);
      break;
    case kFeatureCmdline:
      command_line = read_command_line(section);
      break;
    case kFeatureEventDesc:
      read_event_names(section, attrs);
      break;
    case kFeatureStat:
      is_stat = true;
      break;
    case kFeatureDirFormat:
      is_directory = true;
      break;
    case kFeatureClockData:
      wall_clock = read_clock_data(section);
      break;
    default:
      break;
  }
}

void Metadata::read_build_id(uint16_t misc, ByteReader body) {
  body.skip(4);  // pid
  const Bytes field = body.bytes(24);
  const auto mode = static_cast<CpuMode>(misc & kMiscCpuModeMask);
  if (mode == CpuMode::kGuestKernel || mode == CpuMode::kGuestUser) return;
  size_t size = kMaxBuildIdSize;
  if ((misc & kMiscBuildIdSize) != 0) size = std::min<size_t>(size, field[kMaxBuildIdSize]);
  build_id_by_path[std::string(padded_text(body.rest()))] = to_hex(field.first(size));
}

void Metadata::read_event_update(ByteReader body) {
  const uint64_t what = body.u64();
  const auto event = event_by_id.find(body.u64());
  if (what == kUpdateName && event != event_by_id.end()) {
    attrs[event->second].name = padded_text(body.rest());
  }
}

void Metadata::read_time_conv(ByteReader body) {
  events::CounterConversion conversion;
  conversion.time_shift = body.u64();
  conversion.time_mult = body.u64();
  conversion.time_zero = body.u64();
  if (!body.at_end()) {  // since perf 5.10
    const uint64_t cycles = body.u64();
    const uint64_t mask = body.u64();
    const bool has_zero = body.u8() != 0;
    if (!has_zero) return;
    const bool is_short = body.u8() != 0;
    conversion.time_cycles = is_short ? cycles : 0;
    conversion.time_mask = is_short ? mask : UINT64_MAX;
  }
  if (conversion.time_mult != 0 && conversion.time_shift < 64) counter = conversion;
}

}  // namespace jitagent::perf_data
