#include "tools/perf_data/event.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace jitagent::perf_data {
namespace {

constexpr uint32_t kFirstAttrSize = 64;
constexpr uint32_t kKnownAttrSize = 112;

constexpr uint32_t kTypeHardware = 0;
constexpr uint32_t kTypeSoftware = 1;
constexpr uint64_t kSoftwareTaskClock = 1;
constexpr uint64_t kSoftwareDummy = 9;

enum FlagBit : uint8_t {
  kInherit = 1,
  kExcludeUser = 4,
  kExcludeKernel = 5,
  kFreq = 10,
  kSampleIdAll = 18,
  kUseClockid = 25,
};

std::string name_from_config(const EventAttr& event) {
  constexpr std::array kHardware = {"cycles",       "instructions", "cache-references",
                                    "cache-misses", "branches",     "branch-misses"};
  constexpr std::array kSoftware = {
      "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
      "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
  if (event.type == kTypeHardware && event.config < kHardware.size())
    return kHardware[event.config];
  if (event.type == kTypeSoftware && event.config < kSoftware.size())
    return kSoftware[event.config];
  return fmt::format("type-{}-config-{:#x}", event.type, event.config);
}

}  // namespace

events::EventKind EventAttr::kind() const {
  const bool is_clock = type == kTypeSoftware && config <= kSoftwareTaskClock;
  return {.name = name,
          .unit = is_waiting ? events::Unit::kWallNanoseconds
                  : is_clock ? events::Unit::kCpuNanoseconds
                             : events::Unit::kOccurrences,
          .frequency_hz = freq ? sample_period : 0,
          .max_stack = sample_max_stack,
          .takes_samples = type != kTypeSoftware || config != kSoftwareDummy,
          .has_lbr_stacks = (branch_sample_type & kBranchCallStack) != 0};
}

EventAttr read_event_attr(ByteReader& reader) {
  ByteReader size_field = reader;
  size_field.skip(sizeof(uint32_t));
  uint32_t size = size_field.u32();
  if (size == 0) size = kFirstAttrSize;
  if (size < kFirstAttrSize) {
    reader.fail(fmt::format("an event claims {} bytes, minimum {}", size, kFirstAttrSize));
  }

  // Fields that an older perf lacks read as zero.
  std::array<uint8_t, kKnownAttrSize> padded{};
  std::copy_n(reader.bytes(size).begin(), std::min(size, kKnownAttrSize), padded.begin());
  ByteReader attr(padded, reader.path(), 0, reader.swapped());

  EventAttr event;
  event.type = attr.u32();
  attr.skip(4);  // size
  event.config = attr.u64();
  event.sample_period = attr.u64();
  event.sample_type = attr.u64();
  event.read_format = attr.u64();
  const uint64_t flags = attr.u64();
  attr.skip(24);  // wakeup_events, bp_type, config1, config2
  event.branch_sample_type = attr.u64();
  event.sample_regs_user = attr.u64();
  attr.skip(4);  // sample_stack_user
  const auto clockid = attr.read<int32_t>();
  attr.skip(12);  // sample_regs_intr, aux_watermark
  event.sample_max_stack = attr.u16();

  // Big-endian compilers fill bit fields from the top.
  const bool big_endian = reader.swapped() != (std::endian::native == std::endian::big);
  const auto flag = [&](FlagBit bit) { return (flags >> (big_endian ? 63 - bit : bit) & 1) != 0; };
  event.inherit = flag(kInherit);
  event.freq = flag(kFreq);
  event.sample_id_all = flag(kSampleIdAll);
  if (flag(kUseClockid)) event.clockid = clockid;

  event.name = name_from_config(event);
  if (flag(kExcludeKernel) != flag(kExcludeUser)) event.name += flag(kExcludeKernel) ? ":u" : ":k";
  return event;
}

}  // namespace jitagent::perf_data
