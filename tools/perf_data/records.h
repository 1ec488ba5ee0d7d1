// Decodes the records that matter to a profile.
#pragma once

#include <cstdint>

#include "tools/base/byte_reader.h"
#include "tools/events/records.h"
#include "tools/perf_data/metadata.h"

namespace jitagent::perf_data {

// Framed, but not yet decoded.
struct RawRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  ByteReader body;
};

// The running totals that come with a sample of `{a,b}:S`.
struct CounterValues {
  size_t size() const { return words.size() / stride; }
  uint64_t value(size_t index) const { return words[index * stride]; }
  uint64_t id(size_t index) const { return words[index * stride + id_position]; }

  events::PackedNumbers words;
  size_t stride = 1;
  size_t id_position = 0;
};

struct CountedSample : events::Sample {
  CounterValues counters;
};

// All throw an Error for a record that does not fit its layout, or that belongs to no event.
CountedSample decode_sample(const RawRecord& record, const Metadata& metadata, bool with_stacks);
events::Mapping decode_mmap(const RawRecord& record, const Metadata& metadata);
events::Comm decode_comm(const RawRecord& record, const Metadata& metadata);
events::Task decode_task(const RawRecord& record, const Metadata& metadata);

}  // namespace jitagent::perf_data
