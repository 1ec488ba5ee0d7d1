// The perf.data reader, on built files.
#include <random>

#include "tests/support/catch.h"
#include "tests/support/errors.h"
#include "tests/support/recording_builder.h"
#include "tests/support/scratch.h"
#include "tools/perf_data/decompressor.h"
#include "tools/perf_data/recording.h"

namespace jitagent::perf_data {
namespace {

using events::Comm;
using events::Mapping;
using events::PassSummary;
using events::Sample;
using events::Task;
using test::BuiltEvent;
using test::Fields;
using test::RecordingBuilder;

// All that a recording delivers, as text.
struct Transcript : events::Visitor {
  explicit Transcript(Recording recording) {
    summary = recording.read(*this);
    metadata = recording.description();
  }
  explicit Transcript(std::string_view bytes)
      : Transcript(Recording(InputFile::from_bytes("built.data", as_bytes(bytes)))) {}

  template <typename... Numbers>
  void note(std::string line, Numbers... numbers) {
    ((line += " " + std::to_string(numbers)), ...);
    lines.push_back(line);
  }
  void on_sample(const Sample& sample) override {
    note("sample", sample.event, sample.time_ns, sample.pid, sample.ip, sample.period);
    for (size_t i = 0; i < sample.callchain.size(); ++i) note("caller", sample.callchain[i]);
    if (const auto value = sample.user_registers.get(7)) note("register", *value);
    if (!sample.user_stack.empty()) note(std::string(as_text(sample.user_stack)));
  }
  void on_mapping(const Mapping& mmap) override {
    note(mmap.path + mmap.build_id, mmap.time_ns, mmap.pid, mmap.runtime_addr, mmap.size);
  }
  void on_comm(const Comm& comm) override { note(comm.name, comm.time_ns, comm.pid, comm.exec); }
  void on_task(const Task& task) override { note("task", task.time_ns, task.pid, task.parent_pid); }

  std::vector<std::string> lines;
  PassSummary summary;
  events::Description metadata;
};

using Lines = std::vector<std::string>;

std::string refusal_of(std::string_view bytes) {
  return test::error_of([&] { Transcript transcript(bytes); });
}

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

RecordingBuilder small_recording(bool swapped = false, uint32_t attr_size = 128) {
  RecordingBuilder builder({{.attr_size = attr_size}}, swapped);
  builder.exec(1, 7, "java").mmap(2, 7, 4096, 512, "/bin/java").sample(3, 7, 4100, {4100, 4200});
  builder.fork(4, 7, 8).sample(5, 8, 4300).exit(6, 8);
  builder.feature(kFeatureHostname, builder.fields().u32(8).text("host"));
  return builder;
}

Lines small_recording_lines() {
  return {"java 1 7 1",
          "/bin/java 2 7 4096 512",
          "sample 0 3 7 4100 1000",
          "caller 4100",
          "caller 4200",
          "task 4 8 7",
          "sample 0 5 8 4300 1000",
          "task 6 8 1"};
}

TEST_CASE("every form gives the same records") {
  const bool swapped = GENERATE(false, true);
  const uint32_t attr_size = GENERATE(96U, 256U);
  const uint32_t compression = GENERATE(0U, 81U, 83U);
  RecordingBuilder builder = small_recording(swapped, attr_size);
  if (compression != 0) builder.compress(static_cast<RecordType>(compression), 13);
  for (const std::string& bytes : {builder.file(), builder.pipe()}) {
    const Transcript transcript(bytes);
    CHECK(transcript.lines == small_recording_lines());
    CHECK(transcript.summary.damage.empty());
    CHECK(transcript.metadata.host == "host");
    CHECK(transcript.metadata.events.at(0).name == "cpu-clock");
    CHECK(transcript.metadata.clock == events::Clock::kMonotonic);
  }
}

TEST_CASE("records span the decompressor's buffer") {
  RecordingBuilder builder;
  for (uint64_t i = 0; i < 100; ++i) builder.sample(i, 7, i, std::vector<uint64_t>(1000 + i, i));
  const Lines plain = Transcript(builder.file()).lines;
  CHECK((Transcript(builder.compress(kRecordCompressed, 60000).file()).lines == plain));
}

TEST_CASE("each event's samples are read by its own layout") {
  BuiltEvent rich{.config = 2, .sample_type = 0x13fff, .read_format = kReadTimeEnabled};
  rich.sample_regs_user = 0b11000001;
  RecordingBuilder builder({{}, rich});
  Fields body = builder.fields().u64(2).u64(500).u32(7).u32(7).u64(9);
  body.u64(0).u64(2).u64(2).u64(0).u64(33);        // address, ids, CPU, period
  body.u64(1).u64(1).u64(1).u64(600);              // counter and its time, call chain
  body.u32(4).u32(0).u64(1).u64(1).u64(2).u64(3);  // raw data, branches
  body.u64(2).u64(10).u64(60).u64(70);             // registers
  body.u64(8).raw("stack...").u64(5);
  builder.sample(8, 7, 400).record(kRecordSample, 2, body);
  CHECK(Transcript(builder.file()).lines == Lines{"sample 0 8 7 400 1000", "sample 1 9 7 500 33",
                                                  "caller 600", "register 70", "stack"});
}

TEST_CASE("a group's counters give a sample to each member that moved") {
  const BuiltEvent member{.sample_type = kSampleIdentifier | kSampleIp | kSampleTid | kSampleRead,
                          .read_format = kReadGroup | kReadId};
  RecordingBuilder builder({member, member});
  for (const uint64_t first : {10, 25}) {
    builder.record(
        kRecordSample, 2,
        builder.fields().u64(1).u64(400).u32(7).u32(7).u64(2).u64(first).u64(1).u64(3).u64(2));
  }
  CHECK(Transcript(builder.file()).lines ==
        Lines{"sample 0 0 7 400 10", "sample 1 0 7 400 3", "sample 0 0 7 400 15"});
}

TEST_CASE("lost samples are counted once, though perf states them twice") {
  RecordingBuilder builder = small_recording();
  builder.record(kRecordLost, 0, builder.fields().u64(1).u64(30));
  CHECK(Transcript(builder.file()).summary.lost_samples == 30);
  builder.record(kRecordLostSamples, 0, builder.fields().u64(32).u32(0).u32(0));
  builder.record(kRecordLostSamples, 0, builder.fields().u64(5).u32(7).u32(7));
  CHECK(Transcript(builder.file()).summary.lost_samples == 37);
}

TEST_CASE("a directory's files are all read") {
  const test::ScratchDir directory;
  RecordingBuilder header;
  header.feature(kFeatureDirFormat, header.fields().u64(1));
  test::write_file(directory / "data", header.exec(1, 7, "java").file());
  CHECK(holds(test::error_of([&] { Transcript alone(Recording::open(directory.path())); }),
              "only the header"));
  test::write_file(directory / "data.0", RecordingBuilder().sample(2, 7, 10).records());
  test::write_file(directory / "data.1",
                   RecordingBuilder().sample(3, 7, 20).compress(kRecordCompressed, 9).records());
  CHECK(Transcript(Recording::open(directory.path())).summary.samples == 2);
}

TEST_CASE("what cannot be read is refused by name") {
  CHECK(refusal_of("") == "built.data, offset 0x0: the file is empty");
  CHECK(holds(refusal_of("some text that is long enough"), "not a perf.data file"));
  CHECK(holds(refusal_of("PERFFILE........"), "version 1"));
  CHECK(holds(refusal_of("DTiJ............"), "JIT dump"));
  CHECK(holds(refusal_of("\x1f\x8b.............."), "compressed archive"));
  CHECK(holds(refusal_of(RecordingBuilder().exec(1, 7, "a").feature(kFeatureStat, {}).file()),
              "perf stat"));
  RecordingBuilder trace;
  trace.record(kRecordAuxtrace, 0, trace.fields().u64(8)).raw("\xff\xff\xff\xff\xff\xff\xff\xff");
  CHECK(holds(refusal_of(trace.file()), "hardware trace"));
  CHECK(holds(refusal_of(RecordingBuilder(std::vector{BuiltEvent{.sample_type = kSampleTime}})
                             .sample(1, 7, 1)
                             .file()),
              "carry no address"));
}

TEST_CASE("a malformed sample costs only itself, a broken frame all that follows") {
  RecordingBuilder builder = small_recording();
  builder.record(kRecordSample, 2, builder.fields().u64(1).u64(1).u64(1).u64(1).u64(UINT64_MAX));
  builder.sample(9, 7, 1).raw(builder.fields().u32(kRecordSample).u32(0).bytes).sample(10, 7, 1);
  const PassSummary summary = Transcript(builder.file()).summary;
  CHECK(summary.samples == 3);
  CHECK(summary.malformed_samples == 1);
  REQUIRE(summary.damage.size() == 2);
  CHECK(holds(summary.damage[0].what(), "a record claims 0 bytes"));
}

TEST_CASE("a stream that unpacks beyond all reason is stopped") {
  // A zstd frame header, then blocks that each repeat one byte 128 Ki times.
  std::string frame("\x28\xb5\x2f\xfd\x00\x38", 6);
  for (int i = 0; i < 1000; ++i) frame += std::string("\x02\x00\x10\x00", 4);
  const auto discard = [](Bytes bytes) { return bytes.size(); };
  CHECK(holds(test::error_of([&] { Decompressor().unpack(ByteReader(as_bytes(frame)), discard); }),
              "times their size"));
}

TEST_CASE("every truncation is reported, and keeps what came before it") {
  RecordingBuilder builder = small_recording();
  if (GENERATE(false, true)) builder.compress(kRecordCompressed2, 40);
  const std::string whole = builder.file();
  const Lines all = small_recording_lines();
  size_t readable = 0;
  for (size_t size = 0; size < whole.size(); ++size) {
    CAPTURE(size);
    const std::string cut = whole.substr(0, size);
    if (const std::string refusal = refusal_of(cut); refusal != "no error") {
      REQUIRE(refusal.starts_with("built.data, offset 0x"));
      REQUIRE(readable == 0);
      continue;
    }
    const Transcript transcript(cut);
    REQUIRE_FALSE(transcript.summary.damage.empty());
    REQUIRE(transcript.lines.size() <= all.size());
    REQUIRE(std::equal(transcript.lines.begin(), transcript.lines.end(), all.begin()));
    ++readable;
  }
  CHECK(readable > 0);
}

TEST_CASE("corrupt bytes give an error with the file's name, or a result") {
  std::mt19937 random(11);
  const std::string whole = GENERATE(small_recording().file(), small_recording().pipe());
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = whole;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const std::string refusal = refusal_of(bytes);
    REQUIRE((refusal == "no error" || refusal.starts_with("built.data")));
  }
}

}  // namespace
}  // namespace jitagent::perf_data
