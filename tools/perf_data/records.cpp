#include "tools/perf_data/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "tools/base/text.h"

namespace jitagent::perf_data {
namespace {

using namespace events;

constexpr size_t kWord = sizeof(uint64_t);

size_t words_of(uint64_t fields) {
  return std::popcount(fields);
}

PackedNumbers read_words(ByteReader& body, uint64_t count, size_t words_each = 1) {
  const size_t size = words_each * kWord;
  return {body.bytes(body.checked_count(count, size, "entries") * size), body.swapped()};
}

const EventAttr& first_event(const Metadata& metadata, const ByteReader& body) {
  if (metadata.attrs.empty()) body.fail("a record comes before the first event's description");
  return metadata.attrs.front();
}

// perf gives the id the same place in the samples of all events.
uint32_t event_of_sample(ByteReader body, const Metadata& metadata) {
  const EventAttr& first = first_event(metadata, body);
  if (metadata.attrs.size() == 1) return 0;
  if (!first.has(kSampleIdentifier)) {
    if (!first.has(kSampleId)) body.fail("there are several events, but samples have no event id");
    body.skip(kWord *
              words_of(first.sample_type & (kSampleIp | kSampleTid | kSampleTime | kSampleAddr)));
  }
  const uint64_t id = body.u64();
  if (id == 0) return 0;
  const auto found = metadata.event_by_id.find(id);
  if (found == metadata.event_by_id.end()) body.fail(fmt::format("no event has the id {}", id));
  return found->second;
}

// Other records end with some of their event's sample fields. Cuts those off, and returns the time.
uint64_t take_trailer(ByteReader& body, const Metadata& metadata) {
  const EventAttr* event = &first_event(metadata, body);
  if (!event->sample_id_all) return 0;
  if (event->has(kSampleIdentifier) && body.remaining() >= kWord) {
    const uint64_t id = PackedNumbers(body.rest().last(kWord), body.swapped())[0];
    const auto found = metadata.event_by_id.find(id);
    if (found != metadata.event_by_id.end()) event = &metadata.attrs[found->second];
  }
  constexpr uint64_t kTrailerFields =
      kSampleTid | kSampleTime | kSampleId | kSampleStreamId | kSampleCpu | kSampleIdentifier;
  const size_t size = kWord * words_of(event->sample_type & kTrailerFields);
  if (size > body.remaining()) body.fail("a record is too short for its event's fields");
  ByteReader trailer = body;
  body = trailer.slice(trailer.remaining() - size);
  if (event->has(kSampleTid)) trailer.skip(kWord);
  return event->has(kSampleTime) ? trailer.u64() : 0;
}

CounterValues read_counters(ByteReader& body, uint64_t format) {
  const size_t times = words_of(format & (kReadTimeEnabled | kReadTimeRunning));
  CounterValues counters{{}, 1 + words_of(format & (kReadId | kReadLost)), 1};
  uint64_t count = 1;
  if ((format & kReadGroup) != 0) {
    count = body.u64();
    body.skip(kWord * times);
  } else {
    counters.stride += times;
    counters.id_position += times;
  }
  counters.words = read_words(body, count, counters.stride);
  return (format & kReadId) != 0 ? counters : CounterValues();
}

void skip_branch_stack(ByteReader& body, const EventAttr& event) {
  const uint64_t count = body.u64();
  if ((event.branch_sample_type & kBranchHwIndex) != 0) body.skip(kWord);
  read_words(body, count, (event.branch_sample_type & kBranchCounters) != 0 ? 4 : 3);
}

UserRegisters read_registers(ByteReader& body, uint64_t mask) {
  const uint64_t abi = body.u64();
  if (abi == UserRegisters::kNone) return {};
  return {abi == UserRegisters::k32Bit ? UserRegisters::k32Bit : UserRegisters::k64Bit, mask,
          read_words(body, words_of(mask))};
}

void read_stack_copy(ByteReader& body, Sample& sample) {
  sample.user_stack_room = body.u64();
  if (sample.user_stack_room == 0) return;
  const Bytes copy = body.bytes(sample.user_stack_room);
  sample.user_stack = copy.first(std::min(sample.user_stack_room, body.u64()));
}

CpuMode mode_of(const RawRecord& record) {
  return static_cast<CpuMode>(record.misc & kMiscCpuModeMask);
}

}  // namespace

CountedSample decode_sample(const RawRecord& record, const Metadata& metadata, bool with_stacks) {
  ByteReader body = record.body;
  CountedSample sample;
  sample.event = event_of_sample(body, metadata);
  sample.mode = mode_of(record);
  const EventAttr& event = metadata.attrs[sample.event];
  if (!event.has(kSampleIp) || !event.has(kSampleTid)) {
    body.fail(fmt::format("samples of {} carry no address or no thread", event.name));
  }
  if (event.has(kSampleIdentifier)) body.skip(kWord);
  sample.ip = body.u64();
  sample.pid = body.read<int32_t>();
  sample.tid = body.read<int32_t>();
  if (event.has(kSampleTime)) sample.time_ns = body.u64();
  body.skip(kWord *
            words_of(event.sample_type & (kSampleAddr | kSampleId | kSampleStreamId | kSampleCpu)));
  sample.period = event.has(kSamplePeriod) ? body.u64() : event.freq ? 1 : event.sample_period;
  if (event.has(kSampleRead)) sample.counters = read_counters(body, event.read_format);
  if (!with_stacks) return sample;
  if (event.has(kSampleCallchain)) sample.callchain = read_words(body, body.u64());
  if (event.has(kSampleRaw)) body.skip(body.u32());
  if (event.has(kSampleBranchStack)) skip_branch_stack(body, event);
  if (event.has(kSampleRegsUser)) {
    sample.user_registers = read_registers(body, event.sample_regs_user);
  }
  if (event.has(kSampleStackUser)) read_stack_copy(body, sample);
  return sample;
}

Mapping decode_mmap(const RawRecord& record, const Metadata& metadata) {
  ByteReader body = record.body;
  Mapping mmap;
  mmap.time_ns = take_trailer(body, metadata);
  mmap.mode = mode_of(record);
  mmap.executable = (record.misc & kMiscMmapData) == 0;
  mmap.pid = body.read<int32_t>();
  body.skip(4);  // tid
  mmap.runtime_addr = body.u64();
  mmap.size = std::min(body.u64(), UINT64_MAX - mmap.runtime_addr);
  mmap.file_offset = body.u64();
  if (record.type == kRecordMmap2) {
    ByteReader identity = body.slice(24);
    if ((record.misc & kMiscMmapBuildId) != 0) {
      const size_t size = identity.u8();
      identity.skip(3);
      mmap.build_id = to_hex(identity.bytes(std::min(size, identity.remaining())));
    } else {
      identity.skip(8);  // device
      mmap.inode = identity.u64();
    }
    body.skip(8);  // prot, flags
  }
  mmap.path = padded_text(body.rest());
  return mmap;
}

Comm decode_comm(const RawRecord& record, const Metadata& metadata) {
  ByteReader body = record.body;
  Comm comm;
  comm.time_ns = take_trailer(body, metadata);
  comm.exec = (record.misc & kMiscCommExec) != 0;
  comm.pid = body.read<int32_t>();
  comm.tid = body.read<int32_t>();
  comm.name = padded_text(body.rest());
  return comm;
}

Task decode_task(const RawRecord& record, const Metadata& metadata) {
  ByteReader body = record.body;
  Task task;
  task.time_ns = take_trailer(body, metadata);
  task.exit = record.type == kRecordExit;
  task.synthesized = !task.exit && (record.misc & kMiscForkSynthesized) != 0;
  task.pid = body.read<int32_t>();
  task.parent_pid = body.read<int32_t>();
  task.tid = body.read<int32_t>();
  task.parent_tid = body.read<int32_t>();
  return task;
}

}  // namespace jitagent::perf_data
