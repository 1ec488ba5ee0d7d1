#include "tools/perf_data/file_header.h"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace jitagent::perf_data {
namespace {

constexpr uint64_t kFileHeaderSize = 104;
constexpr uint64_t kSectionSize = 16;
constexpr char kCopyAgain[] = "If the file was copied, copy it again; otherwise record again.";

struct Section {
  explicit Section(ByteReader& reader) : offset(reader.u64()), size(reader.u64()) {}

  uint64_t offset;
  uint64_t size;
};

bool fits(const Section& section, const ByteReader& file) {
  return section.offset <= file.remaining() && section.size <= file.remaining() - section.offset;
}

ByteReader contents_of(const Section& section, ByteReader file, std::string_view what) {
  if (!fits(section, file)) {
    throw Error::at(file.path(), section.offset,
                    fmt::format("{} of {} bytes would end after the file's {} bytes", what,
                                section.size, file.remaining()),
                    kCopyAgain);
  }
  file.skip(section.offset);
  return file.slice(section.size);
}

void read_events(ByteReader attrs, uint64_t entry_size, const ByteReader& file,
                 Metadata& metadata) {
  if (attrs.at_end()) attrs.fail("the recording lists no events", kCopyAgain);
  uint64_t id_bytes = 0;
  while (!attrs.at_end()) {
    ByteReader entry = attrs.slice(entry_size);
    EventAttr event = read_event_attr(entry);
    if (entry.remaining() > kSectionSize) entry.skip(entry.remaining() - kSectionSize);
    const ByteReader ids = contents_of(Section(entry), file, "a list of event ids");
    id_bytes += ids.remaining();
    if (id_bytes > file.remaining()) entry.fail("the lists of event ids overlap", kCopyAgain);
    metadata.add_event(std::move(event), ids);
  }
}

using FeatureBits = std::array<uint64_t, 4>;

// The bitmap is made of longs. A big-endian writer's may be 32 bits wide, which shows in the bit
// for the host name: perf always sets it.
FeatureBits read_feature_bits(ByteReader& header) {
  FeatureBits bits{};
  for (uint64_t& word : bits) word = header.u64();
  if ((bits[0] >> kFeatureHostname & 1) == 0 && (bits[0] >> (32 + kFeatureHostname) & 1) != 0) {
    for (uint64_t& word : bits) word = std::rotl(word, 32);
  }
  return bits;
}

// One bad section costs only what it holds.
std::optional<Error> read_features(const FeatureBits& bits, ByteReader table,
                                   const ByteReader& file, Metadata& metadata) {
  std::optional<Error> damage;
  for (size_t feature = 0; feature < 64 * bits.size(); ++feature) {
    if ((bits[feature / 64] >> feature % 64 & 1) == 0) continue;
    try {
      metadata.read_feature(feature, contents_of(Section(table), file, "a header section"));
    } catch (const Error& error) {
      if (!damage) damage = Error(error.what(), kCopyAgain);
    }
  }
  return damage;
}

}  // namespace

bool check_magic(ByteReader start) {
  const std::string_view text = as_text(start.rest());
  if (text.empty()) start.fail("the file is empty", "Record again, and read what perf prints.");
  if (text.starts_with("PERFFILE") || text.starts_with("ELIFFREP")) {
    start.fail("this is perf.data version 1, from before Linux 3.4", "Record with a newer perf.");
  }
  if (text.starts_with("DTiJ") || text.starts_with("JiTD")) {
    start.fail("this is a JIT dump, not a recording",
               "Give the perf.data file, or use `jitagent inspect` on this one.");
  }
  if (text.starts_with("\x1f\x8b") || text.starts_with("\x28\xb5\x2f\xfd") ||
      text.starts_with("BZh") ||
      text.starts_with("\xfd"
                       "7zXZ")) {
    start.fail("this is a compressed archive", "Unpack it first.");
  }
  const uint64_t magic = text.size() < kPipeHeaderSize ? 0 : ByteReader(start).u64();
  if (magic != kMagic && magic != byte_swap(kMagic)) {
    start.fail("this is not a perf.data file", "Give a file that `perf record` wrote.");
  }
  return magic != kMagic;
}

FileLayout read_file_header(ByteReader file, Metadata& metadata) {
  file.set_swapped(check_magic(file));
  ByteReader header = file;
  header.skip(sizeof kMagic);
  const uint64_t header_size = header.u64();
  if (header_size == kPipeHeaderSize) return {header, std::nullopt};
  if (header_size < kFileHeaderSize) {
    header.fail(
        fmt::format("the header claims {} bytes, minimum {}", header_size, kFileHeaderSize));
  }
  const uint64_t attr_size = header.u64();
  const Section attrs(header);
  Section data(header);
  header.skip(kSectionSize);  // event types, long unused
  const FeatureBits features = read_feature_bits(header);
  read_events(contents_of(attrs, file, "the list of events"), attr_size, file, metadata);

  std::optional<Error> damage;
  if (data.size == 0) {
    damage =
        Error(fmt::format("{} was never finished: perf was killed, or still runs", file.path()),
              "The last samples may be missing. Stop perf with Ctrl-C or SIGINT.");
  } else if (!fits(data, file)) {
    damage = Error::at(file.path(), file.remaining(), "the file is cut short", kCopyAgain);
  }
  if (damage) {
    data.size = file.remaining() - std::min<uint64_t>(data.offset, file.remaining());
    return {contents_of(data, file, "the data"), damage};
  }
  ByteReader table = file;
  table.skip(data.offset + data.size);
  return {contents_of(data, file, "the data"), read_features(features, table, file, metadata)};
}

}  // namespace jitagent::perf_data
