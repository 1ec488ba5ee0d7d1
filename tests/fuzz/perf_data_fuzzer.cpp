// Any bytes as a recording, all the way to the report. Every sample must be accounted for.
#include <cstdlib>

#include "tests/support/recording_builder.h"
#include "tools/attribute/load.h"
#include "tools/perf_data/recording.h"
#include "tools/report/cost_table.h"

namespace jitagent {
namespace {

// Mutation would seldom arrive at a sound header or zstd stream, so the first byte can ask for one.
std::string recording_from(std::string_view input) {
  if (input.empty() || input[0] == 'P' || input[0] == '2') return std::string(input);
  const char choice = input[0];
  test::BuiltEvent rich{.config = 2, .sample_type = 0x13fff, .read_format = 0x1f};
  rich.sample_regs_user = 0xff0fff;
  test::RecordingBuilder builder({{}, rich}, /*swapped=*/(choice & 1) != 0);
  builder.exec(1, 1, "first").mmap(2, 1, 0, 0x1000, "//anon").sample(3, 1, 4).raw(input.substr(1));
  if ((choice & 2) != 0) builder.compress(perf_data::kRecordCompressed2, 100);
  return (choice & 4) != 0 ? builder.pipe() : builder.file();
}

void check(const profile::Profile& profile) {
  const profile::Diagnosis& counts = profile.diagnosis;
  if (counts.read != counts.attributed + counts.unresolved + counts.skipped) std::abort();
  if (profile.samples.size() != counts.attributed + counts.unresolved) std::abort();
  for (const profile::Sample& sample : profile.samples) {
    if (sample.time_ns < profile.start_ns || sample.time_ns > profile.end_ns) std::abort();
  }
  uint64_t in_rows = 0;
  for (const report::CostTable& table : report::make_tables(profile, {})) {
    for (const report::Row& row : table.rows) in_rows += row.self.samples;
  }
  if (in_rows != profile.samples.size()) std::abort();
}

}  // namespace
}  // namespace jitagent

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jitagent;
  // The symbols of the machine that fuzzes would only slow it down.
  setenv("PERF_BUILDID_DIR", "/nonexistent", 1);
  attribute::LoadOptions options;
  options.input = "/nonexistent/fuzz.data";
  options.kallsyms = "/nonexistent/kallsyms";
  try {
    const std::string bytes = recording_from(as_text({data, size}));
    perf_data::Recording recording(InputFile::from_bytes("fuzz.data", as_bytes(bytes)));
    check(attribute::load(recording, options));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
