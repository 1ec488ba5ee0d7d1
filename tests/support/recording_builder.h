// Builds perf.data files byte by byte, for what perf cannot be made to record here.
#pragma once

#include <zstd.h>

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/base/byte_reader.h"
#include "tools/events/records.h"
#include "tools/perf_data/format.h"

namespace jitagent::test {

// Numbers and text in a chosen byte order.
struct Fields {
  template <typename Integer>
  Fields& put(Integer value) {
    if (swapped) value = byte_swap(value);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  Fields& u32(uint32_t value) { return put(value); }
  Fields& u64(uint64_t value) { return put(value); }
  Fields& raw(std::string_view text) {
    bytes += text;
    return *this;
  }
  // With a NUL, and padded to 8 bytes.
  Fields& text(std::string_view value) {
    return raw(value).raw(std::string(8 - value.size() % 8, 0));
  }

  bool swapped = false;
  std::string bytes;
};

struct BuiltEvent {
  uint64_t config = 0;  // of a software event; 0 is cpu-clock
  uint64_t sample_type = perf_data::kSampleIdentifier | perf_data::kSampleIp |
                         perf_data::kSampleTid | perf_data::kSampleTime |
                         perf_data::kSampleCallchain;
  uint64_t read_format = 0;
  uint64_t sample_regs_user = 0;
  bool monotonic = true;
  uint32_t attr_size = 128;
};

// Event n has the id n + 1, and the period kPeriod. Records but for record() are the first event's,
// which must have the default layout.
class RecordingBuilder {
 public:
  static constexpr uint64_t kPeriod = 1000;
  using CpuMode = events::CpuMode;

  explicit RecordingBuilder(std::vector<BuiltEvent> events = {BuiltEvent()}, bool swapped = false)
      : events_(std::move(events)), swapped_(swapped) {}

  Fields fields() const { return {swapped_, {}}; }

  RecordingBuilder& record(uint32_t type, uint16_t misc, const Fields& body) {
    return raw(framed(type, misc, body));
  }
  RecordingBuilder& raw(std::string_view bytes) {
    records_ += bytes;
    return *this;
  }

  // `chain` is as the kernel writes it, with context markers.
  RecordingBuilder& sample(uint64_t time, uint32_t pid, uint64_t ip,
                           const std::vector<uint64_t>& chain = {}, CpuMode mode = CpuMode::kUser,
                           uint32_t tid = 0) {
    Fields body = fields().u64(1).u64(ip).u32(pid).u32(tid != 0 ? tid : pid).u64(time);
    body.u64(chain.size());
    for (const uint64_t word : chain) body.u64(word);
    return record(perf_data::kRecordSample, static_cast<uint16_t>(mode), body);
  }

  RecordingBuilder& mmap(uint64_t time, uint32_t pid, uint64_t address, uint64_t size,
                         std::string_view path, uint64_t file_offset = 0,
                         CpuMode mode = CpuMode::kUser, uint64_t inode = 0) {
    Fields body = fields().u32(pid).u32(pid).u64(address).u64(size).u64(file_offset);
    body.u64(0).u64(inode).u64(0).u64(0).text(path);
    return record(perf_data::kRecordMmap2, static_cast<uint16_t>(mode), trailed(body, pid, time));
  }

  RecordingBuilder& comm(uint64_t time, uint32_t pid, uint32_t tid, std::string_view name,
                         uint16_t misc = 0) {
    return record(perf_data::kRecordComm, misc,
                  trailed(fields().u32(pid).u32(tid).text(name), pid, time));
  }
  RecordingBuilder& exec(uint64_t time, uint32_t pid, std::string_view name) {
    return comm(time, pid, pid, name, perf_data::kMiscCommExec);
  }
  RecordingBuilder& fork(uint64_t time, uint32_t parent, uint32_t pid, uint32_t tid = 0) {
    Fields body = fields().u32(pid).u32(parent).u32(tid != 0 ? tid : pid).u32(parent).u64(time);
    return record(perf_data::kRecordFork, 0, trailed(body, parent, time));
  }
  RecordingBuilder& exit(uint64_t time, uint32_t pid) {
    Fields body = fields().u32(pid).u32(1).u32(pid).u32(1).u64(time);
    return record(perf_data::kRecordExit, 0, trailed(body, pid, time));
  }

  // Features must be added in ascending order.
  RecordingBuilder& feature(perf_data::Feature feature, const Fields& contents) {
    features_.emplace_back(feature, contents.bytes);
    return *this;
  }

  // Replaces the records so far with one zstd stream in chunks of this size.
  RecordingBuilder& compress(perf_data::RecordType type, size_t chunk_size) {
    std::string packed(ZSTD_compressBound(records_.size()), 0);
    packed.resize(ZSTD_compress(packed.data(), packed.size(), records_.data(), records_.size(), 1));
    records_.clear();
    for (size_t offset = 0; offset < packed.size(); offset += chunk_size) {
      const std::string chunk = packed.substr(offset, chunk_size);
      record(type, 0,
             type == perf_data::kRecordCompressed ? fields().raw(chunk)
                                                  : fields().u64(chunk.size()).text(chunk));
    }
    return *this;
  }

  const std::string& records() const { return records_; }

  std::string file() const {
    constexpr uint64_t kHeaderSize = 104;
    Fields ids = fields();
    Fields attrs = fields();
    for (size_t i = 0; i < events_.size(); ++i) {
      attrs.raw(attr(events_[i]).bytes).u64(kHeaderSize + ids.bytes.size()).u64(8);
      ids.u64(i + 1);
    }
    const uint64_t attrs_offset = kHeaderSize + ids.bytes.size();
    const uint64_t data_offset = attrs_offset + attrs.bytes.size();
    uint64_t feature_bits = 0;
    Fields table = fields();
    std::string sections;
    for (const auto& [feature, contents] : features_) {
      feature_bits |= uint64_t{1} << feature;
      table.u64(data_offset + records_.size() + 16 * features_.size() + sections.size());
      table.u64(contents.size());
      sections += contents;
    }
    Fields header = fields().u64(perf_data::kMagic).u64(kHeaderSize).u64(events_[0].attr_size + 16);
    header.u64(attrs_offset).u64(attrs.bytes.size()).u64(data_offset).u64(records_.size());
    header.u64(0).u64(0).u64(feature_bits).u64(0).u64(0).u64(0);
    return header.bytes + ids.bytes + attrs.bytes + records_ + table.bytes + sections;
  }

  std::string pipe() const {
    std::string bytes = fields().u64(perf_data::kMagic).u64(perf_data::kPipeHeaderSize).bytes;
    for (size_t i = 0; i < events_.size(); ++i) {
      bytes += framed(perf_data::kRecordHeaderAttr, 0, attr(events_[i]).u64(i + 1));
    }
    for (const auto& [feature, contents] : features_) {
      bytes += framed(perf_data::kRecordHeaderFeature, 0, fields().u64(feature).raw(contents));
    }
    return bytes + records_;
  }

 private:
  std::string framed(uint32_t type, uint16_t misc, const Fields& body) const {
    const auto size = static_cast<uint16_t>(perf_data::kRecordHeaderSize + body.bytes.size());
    return fields().u32(type).put(misc).put(size).raw(body.bytes).bytes;
  }

  static Fields trailed(Fields body, uint32_t pid, uint64_t time) {
    return body.u32(pid).u32(pid).u64(time).u64(1);
  }

  Fields attr(const BuiltEvent& event) const {
    const bool big_endian = swapped_ != (std::endian::native == std::endian::big);
    const auto flag = [&](int bit) { return uint64_t{1} << (big_endian ? 63 - bit : bit); };
    constexpr int kSampleIdAll = 18;
    constexpr int kUseClockid = 25;
    Fields attr = fields().u32(1).u32(event.attr_size).u64(event.config).u64(kPeriod);
    attr.u64(event.sample_type).u64(event.read_format);
    attr.u64(flag(kSampleIdAll) | (event.monotonic ? flag(kUseClockid) : 0));
    attr.raw(std::string(32, 0)).u64(event.sample_regs_user).u32(0).u32(perf_data::kClockMonotonic);
    attr.bytes.resize(event.attr_size);
    return attr;
  }

  std::vector<BuiltEvent> events_;
  bool swapped_;
  std::string records_;
  std::vector<std::pair<perf_data::Feature, std::string>> features_;
};

}  // namespace jitagent::test
