#include "tools/perf_data/recording.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "tools/perf_data/decompressor.h"
#include "tools/perf_data/file_header.h"

namespace jitagent::perf_data {
namespace {

using events::PassSummary;
using events::Visitor;

// What has been read leaves resident memory in steps of this size.
constexpr uint64_t kEvictionStep = uint64_t{2} << 20;

constexpr size_t kPrefetchDistance = 1024;
constexpr size_t kCacheLineSize = 64;

// Returns nothing, and consumes nothing, when the bytes end inside the record.
std::optional<RawRecord> take_record(ByteReader& reader) {
  if (reader.remaining() < kRecordHeaderSize) return std::nullopt;
  ByteReader cursor = reader;
  RawRecord record;
  record.type = cursor.u32();
  record.misc = cursor.u16();
  const uint16_t size = cursor.u16();
  if (record.type == 0 || record.type >= kRecordTypeLimit) {
    reader.fail(fmt::format("no record has the type {:#x}", record.type));
  }
  if (size < kRecordHeaderSize) {
    reader.fail(fmt::format("a record claims {} bytes, minimum {}", size, kRecordHeaderSize));
  }
  if (size > reader.remaining()) return std::nullopt;
  record.body = cursor.slice(size - kRecordHeaderSize);
  reader.skip(size);
  // Each record's place depends on the last one's size, so the CPU cannot fetch ahead by itself.
  const Bytes ahead = reader.rest().subspan(std::min(kPrefetchDistance, reader.remaining()));
  const size_t prefetched = std::min({size_t{size}, kPrefetchDistance, ahead.size()});
  for (size_t i = 0; i < prefetched; i += kCacheLineSize) __builtin_prefetch(&ahead[i]);
  return record;
}

bool is_directory(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

class Recording::Pass {
 public:
  Pass(Recording& recording, Visitor& visitor)
      : metadata_(recording.metadata_),
        wants_metadata_(!recording.metadata_complete_),
        wants_stacks_(visitor.wants_stacks()),
        visitor_(visitor) {}

  void read(const Part& part) {
    decompressor_.reset();
    try {
      read_records(part);
    } catch (const Error& error) {
      summary_.damage.emplace_back(error.what(), "What follows this offset was not read.");
    }
    bytes_before_ += part.file.bytes().size();
  }

  PassSummary finish() {
    if (first_malformed_) summary_.damage.push_back(*first_malformed_);
    // Since perf 6.1 the closing totals repeat what the kernel reported on the way.
    summary_.lost_samples = std::max(lost_records_, lost_in_totals_) + lost_in_hardware_;
    return std::move(summary_);
  }

 private:
  void read_records(const Part& part) {
    ByteReader reader = part.records;
    uint64_t evicted = 0;
    while (const std::optional<RawRecord> record = take_record(reader)) {
      ByteReader body = record->body;
      if (record->type == kRecordCompressed) {
        unpack(body);
      } else if (record->type == kRecordCompressed2) {
        unpack(body.slice(body.u64()));
      } else if (record->type == kRecordAuxtrace) {
        metadata_.has_hardware_trace = true;
        reader.skip(body.u64());
      } else if (record->type == kRecordTracingData) {
        reader.skip(body.u32());
      } else {
        deliver(*record);
      }
      if (reader.file_offset() - evicted >= kEvictionStep) {
        part.file.evict(evicted, reader.file_offset() - evicted);
        evicted = reader.file_offset();
        visitor_.on_progress(bytes_before_ + evicted);
      }
    }
    part.file.evict(0, part.file.bytes().size());
    if (!reader.at_end() || (decompressor_ && decompressor_->ends_inside_record())) {
      reader.fail("the recording ends inside a record");
    }
  }

  void unpack(const ByteReader& chunk) {
    if (!decompressor_) decompressor_.emplace();
    const std::string place =
        fmt::format("{}, unpacked from offset {:#x}", chunk.path(), chunk.file_offset());
    decompressor_->unpack(chunk, [&](Bytes bytes) {
      ByteReader reader(bytes, place, 0, chunk.swapped());
      while (const std::optional<RawRecord> record = take_record(reader)) deliver(*record);
      return bytes.size() - reader.remaining();
    });
  }

  // The framing is sound here, so one bad record costs only itself.
  void deliver(const RawRecord& record) {
    try {
      decode(record);
    } catch (const Error& error) {
      if (record.type == kRecordSample) ++summary_.malformed_samples;
      if (!first_malformed_) first_malformed_ = Error(error.what(), "Such records were skipped.");
    }
  }

  void decode(const RawRecord& record) {
    ByteReader body = record.body;
    switch (record.type) {
      case kRecordSample:
        return deliver_sample(decode_sample(record, metadata_, wants_stacks_));
      case kRecordMmap:
      case kRecordMmap2:
        return visitor_.on_mapping(decode_mmap(record, metadata_));
      case kRecordComm:
        return visitor_.on_comm(decode_comm(record, metadata_));
      case kRecordFork:
      case kRecordExit:
        return visitor_.on_task(decode_task(record, metadata_));
      case kRecordLost:
        body.skip(sizeof(uint64_t));  // id
        lost_records_ += body.u64();
        return;
      case kRecordLostSamples:
        return count_lost_samples(body);
      default:
        if (wants_metadata_) decode_metadata(record);
    }
  }

  void decode_metadata(const RawRecord& record) {
    ByteReader body = record.body;
    switch (record.type) {
      case kRecordHeaderAttr: {
        EventAttr event = read_event_attr(body);
        return metadata_.add_event(std::move(event), body);
      }
      case kRecordHeaderFeature: {
        const uint64_t feature = body.u64();
        return metadata_.read_feature(feature, body);
      }
      case kRecordBuildId:
        return metadata_.read_build_id(record.misc, body);
      case kRecordEventUpdate:
        return metadata_.read_event_update(body);
      case kRecordTimeConv:
        return metadata_.read_time_conv(body);
      default:
        return;
    }
  }

  // perf's closing totals name no thread, unlike the kernel's records.
  void count_lost_samples(ByteReader body) {
    const uint64_t count = body.u64();
    const int32_t pid = body.at_end() ? 0 : body.read<int32_t>();
    (pid > 0 ? lost_in_hardware_ : lost_in_totals_) += count;
  }

  // A wait is recorded once, at its end. Its parts give it its place in time, and its weight where
  // samples are counted.
  void deliver_wait(events::Sample sample) {
    constexpr uint64_t kMostParts = 256;
    constexpr size_t kLargestStack = size_t{1} << 20;
    // Samples that stand for no time hold the rest of the next one's stack.
    if (sample.period == 0) {
      if (rest_of_stack_.size() < kLargestStack) rest_of_stack_ += as_text(sample.user_stack);
      return;
    }
    std::string stack = std::exchange(rest_of_stack_, {});
    if (!stack.empty()) {
      sample.user_stack = as_bytes(stack.insert(0, as_text(sample.user_stack)));
      sample.user_stack_room = stack.size();
    }
    const uint64_t usual_period =
        std::max<uint64_t>(metadata_.attrs[sample.event].sample_period, 1);
    const uint64_t parts = std::clamp<uint64_t>(sample.period / usual_period, 1, kMostParts);
    sample.state = events::ThreadState::kWaiting;
    sample.period /= parts;
    sample.time_ns -= std::min(sample.time_ns, (parts - 1) * sample.period);
    for (uint64_t part = 0; part < parts; ++part, sample.time_ns += sample.period) {
      sample.repeats_previous = part > 0;
      ++summary_.samples;
      visitor_.on_sample(sample);
    }
  }

  // With counter values, one record is a sample of each event whose counter has moved.
  void deliver_sample(CountedSample&& sample) {
    if (metadata_.attrs[sample.event].is_waiting) return deliver_wait(sample);
    if (sample.counters.size() == 0) {
      ++summary_.samples;
      return visitor_.on_sample(sample);
    }
    const int32_t owner = metadata_.attrs[sample.event].inherit ? sample.tid : 0;
    for (size_t i = 0; i < sample.counters.size(); ++i) {
      const auto event = metadata_.event_by_id.find(sample.counters.id(i));
      if (event == metadata_.event_by_id.end()) continue;
      const uint64_t value = sample.counters.value(i);
      const uint64_t before = std::exchange(counter_values_[{event->first, owner}], value);
      if (value <= before) continue;
      sample.event = event->second;
      sample.period = value - before;
      ++summary_.samples;
      visitor_.on_sample(sample);
    }
  }

  Metadata& metadata_;
  const bool wants_metadata_;
  const bool wants_stacks_;
  Visitor& visitor_;
  PassSummary summary_;
  std::optional<Decompressor> decompressor_;
  std::optional<Error> first_malformed_;
  std::map<std::pair<uint64_t, int32_t>, uint64_t> counter_values_;
  std::string rest_of_stack_;
  uint64_t bytes_before_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t lost_in_totals_ = 0;
  uint64_t lost_in_hardware_ = 0;
};

std::unique_ptr<events::Source> open(const std::string& path) {
  return std::make_unique<Recording>(Recording::open(path));
}

std::unique_ptr<events::Source> open(InputFile file) {
  return std::make_unique<Recording>(std::move(file));
}

Recording Recording::open(const std::string& path) {
  const bool directory = is_directory(path);
  const std::string header_path = directory ? path + "/data" : path;
  if (path != "-" && access(header_path.c_str(), F_OK) != 0 && errno == ENOENT) {
    throw Error(directory ? path + " is a directory, but not one that perf wrote"
                          : "cannot read " + path + ": No such file or directory",
                "Name a recording with -i, or make one with `perf record -k 1 -g`.");
  }
  Recording recording(InputFile::open(header_path, check_magic));
  // A killed perf leaves no word of the directory format.
  if (directory || recording.metadata_.is_directory) recording.add_parts_beside(header_path);
  return recording;
}

Recording::Recording(InputFile file) {
  FileLayout layout = read_file_header(file.reader(), metadata_);
  header_damage_ = layout.damage;
  parts_.push_back({std::move(file), layout.records});
}

void Recording::add_parts_beside(const std::string& header_path) {
  for (size_t number = 0;; ++number) {
    const std::string path = fmt::format("{}.{}", header_path, number);
    if (access(path.c_str(), F_OK) != 0) break;
    InputFile file = InputFile::open_regular(path);
    ByteReader records = file.reader();
    records.set_swapped(parts_.front().records.swapped());
    parts_.push_back({std::move(file), records});
  }
}

uint64_t Recording::size() const {
  uint64_t total = 0;
  for (const Part& part : parts_) total += part.file.bytes().size();
  return total;
}

PassSummary Recording::read(Visitor& visitor) {
  Pass pass(*this, visitor);
  for (const Part& part : parts_) pass.read(part);
  PassSummary summary = pass.finish();
  if (header_damage_) summary.damage.insert(summary.damage.begin(), *header_damage_);
  if (!std::exchange(metadata_complete_, true)) metadata_.describe_events();
  refuse_if_unreadable(summary);
  return summary;
}

void Recording::refuse_if_unreadable(const PassSummary& summary) const {
  if (summary.samples > 0) return;
  if (metadata_.is_stat) {
    throw Error(path() + " holds the counts of `perf stat record`, not samples",
                "Record with `perf record`.");
  }
  if (metadata_.has_hardware_trace) {
    throw Error(path() + " holds a hardware trace (Intel PT, CoreSight or SPE), not samples",
                "Make samples of it: perf inject --itrace=i100usg --strip -o samples.data");
  }
  if (metadata_.is_directory && parts_.size() == 1) {
    throw Error(path() + " is only the header of a `perf record --threads` directory",
                "Keep it together with its data.N files, and name the directory.");
  }
  if (!summary.damage.empty()) {
    throw Error(summary.damage.front().what(), "No sample could be read. Copy or record it again.");
  }
  if (metadata_.attrs.empty()) {
    throw Error::at(path(), size(), "the recording ends before its first event",
                    "Record again, and read what perf prints.");
  }
}

}  // namespace jitagent::perf_data
