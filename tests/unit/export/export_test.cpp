#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <random>

#include "tests/support/catch.h"
#include "tests/unit/export/built_profile.h"
#include "tests/unit/export/readers.h"
#include "tools/base/error.h"
#include "tools/export/encoders.h"
#include "tools/export/firefox/profile_builder.h"
#include "tools/export/formats.h"
#include "tools/export/source_path.h"

namespace jitagent::test {
namespace {

using exporter::Format;
using profile::Category;
using profile::ThreadRole;
using Texts = std::vector<std::optional<std::string>>;

struct StringSink : Sink {
  void consume(std::string_view bytes) override { text += bytes; }
  std::string text;
};

template <typename Encoder>
std::string encoded(const std::string& bytes) {
  StringSink out;
  Encoder encoder(out);
  for (size_t at = 0; at < bytes.size(); at += 1000) encoder.write(bytes.substr(at, 1000));
  encoder.finish();
  out.flush();
  return out.text;
}

// Each file holds its own path.
void write_tree(const std::string& root, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const std::filesystem::path full = std::filesystem::path(root) / path;
    std::filesystem::create_directories(full.parent_path());
    write_file(full, path);
  }
}

void write_zip(const std::string& archive, const std::vector<std::string>& paths) {
  zipFile zip = zipOpen(archive.c_str(), APPEND_STATUS_CREATE);
  for (const std::string& path : paths) {
    zipOpenNewFileInZip(zip, path.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED, 6);
    zipWriteInFileInZip(zip, path.data(), path.size());
    zipCloseFileInZip(zip);
  }
  REQUIRE(zipClose(zip, nullptr) == ZIP_OK);
}

TEST_CASE("every format holds the same stacks") {
  const unsigned seed = GENERATE(1, 2, 3, 4, 5, 6);
  CAPTURE(seed);
  std::mt19937 random(seed);
  BuiltProfile built;
  const profile::ThreadId threads[] = {built.thread(812, "t0"), built.thread(813, "t1")};
  StackCounts expected;
  std::map<std::string, uint64_t> by_names;
  for (int sample = 0; sample < 600; ++sample) {
    const unsigned thread = random() % 2;
    std::string detailed = fmt::format("t{}", thread);
    std::string names;
    std::vector<Call> calls(1 + random() % 6);
    for (Call& call : calls) {
      const bool inlined = &call != calls.data() && random() % 3 == 0;
      call = {fmt::format("f{}", random() % 3), static_cast<uint32_t>(random() % 3),
              inlined ? Category::kInlined : Category::kCompiled, random() % 2};
      detailed += fmt::format(";{}{}:{}", inlined ? "+" : "", call.name, call.line);
      names += (names.empty() ? "" : ";") + call.name;
    }
    const int count = static_cast<int>(1 + random() % 3);
    built.sample(threads[thread], calls, count);
    expected[detailed] += count;
    by_names[names] += count;
  }

  CHECK(read_firefox(built.exported(Format::kFirefox)) == expected);
  CHECK(read_page(built.exported(Format::kHtml)) == expected);
  CHECK(read_pprof(built.exported(Format::kPprof)).counts == expected);
  std::string folded;
  for (const auto& [names, count] : by_names) folded += fmt::format("{} {}\n", names, count);
  CHECK(built.exported(Format::kFolded) == folded);
}

TEST_CASE("names stay text in every format") {
  BuiltProfile built;
  built.sample(built.thread(812, "<b>\xff"), {{"</script>\"a;b\"\n\x1b\xff"}});
  const StackCounts expected{{"<b>\uFFFD;</script>\"a;b\"\n\x1b\uFFFD:0", 1}};
  CHECK(read_firefox(built.exported(Format::kFirefox)) == expected);
  CHECK(read_page(built.exported(Format::kHtml)) == expected);
  CHECK(read_pprof(built.exported(Format::kPprof)).counts ==
        StackCounts{{R"(<b>\xff;</script>"a;b"\x0a\x1b\xff:0)", 1}});
  CHECK(built.exported(Format::kFolded) == "</script>\"a:b\"\\x0a\\x1b\\xff 1\n");
}

TEST_CASE("a profile without samples gives valid files") {
  BuiltProfile built;
  built.data = {};
  CHECK(built.exported(Format::kFolded).empty());
  CHECK(read_page(built.exported(Format::kHtml)).empty());
  CHECK(read_pprof(built.exported(Format::kPprof)).counts.empty());
  CHECK(json_at(built.exported(Format::kFirefox), "/threads/0/samples/length") == "0");
}

TEST_CASE("folded stacks can carry threads and kinds of code") {
  BuiltProfile built;
  const auto kernel = built.data.images.add({profile::ImageKind::kKernel, "vmlinux", "", ""});
  const std::vector<Call> calls = {
      {"run"},
      {"get", 0, Category::kInlined},
      {std::string(profile::kNoSymbols), 0, Category::kKernel, 0, kernel}};
  built.sample(built.thread(813, "worker"), calls, 2);
  built.sample(built.thread(812, "main"), calls);
  built.sample(built.thread(814, "worker"), calls, 3);
  CHECK(built.exported(Format::kFolded) == "run;get;[vmlinux] 6\n");

  exporter::Options options;
  options.thread_frames = options.annotate = true;
  CHECK(built.exported(Format::kFolded, options) ==
        "java;main;run_[j];get_[i];[vmlinux]_[k] 1\n"
        "java;worker;run_[j];get_[i];[vmlinux]_[k] 5\n");
}

TEST_CASE("pprof gives samples and what they stand for") {
  BuiltProfile built;
  built.sample(built.thread(812, "main"), {{"run"}}, 3);
  const Pprof timed = read_pprof(built.exported(Format::kPprof));
  CHECK(timed.sample_types == std::vector<std::string>{"samples/count", "cpu/nanoseconds"});
  CHECK(timed.total_period == 3 * BuiltProfile::kPeriodNs);
  CHECK(timed.mappings == std::vector<std::string>{"/opt/jdk/bin/java", "[jit]"});

  built.data.events[{}] = {"page-faults:u", profile::Unit::kOccurrences, 0, 3, 3};
  CHECK(read_pprof(built.exported(Format::kPprof)).sample_types.at(1) == "page-faults/count");
  CHECK(json_at(built.exported(Format::kFirefox), "/threads/0/samples/threadCPUDelta").empty());
}

TEST_CASE("samples of uneven periods are weighed, and still counted") {
  BuiltProfile built;
  built.data.events[{}] = {"cycles:u", profile::Unit::kOccurrences, 999, 0, 0};
  const profile::ThreadId thread = built.thread(812, "main");
  built.sample(thread, {{"start"}}, 3, 10);
  CHECK(json_at(built.exported(Format::kFirefox), "/threads/0/samples/weight") == "null");
  CHECK(read_page_recordings(built.exported(Format::kHtml)).at(0).periods.empty());
  CHECK(read_pprof(built.exported(Format::kPprof)).default_sample_type == "samples");

  built.sample(thread, {{"work"}}, 1, 370);
  CHECK(json_at(built.exported(Format::kFirefox), "/threads/0/samples/weight") ==
        "[0.1,0.1,0.1,3.7]");
  const PageRecording page = read_page_recordings(built.exported(Format::kHtml)).at(0);
  CHECK(page.periods == std::vector<uint64_t>{10, 10, 10, 370});
  CHECK(page.times_ms == std::vector<uint64_t>{0, 1, 1, 2});
  CHECK(read_pprof(built.exported(Format::kPprof)).default_sample_type == "cycles");
  exporter::Options options;
  CHECK(built.exported(Format::kFolded, options) == "start 3\nwork 1\n");
  options.periods = true;
  CHECK(built.exported(Format::kFolded, options) == "start 30\nwork 370\n");
}

TEST_CASE("a Firefox profile opens on the busiest application thread") {
  BuiltProfile built;
  built.sample(built.thread(820, "C2 CompilerThre", ThreadRole::kCompiler), {{"compile"}}, 300);
  built.sample(built.thread(821, "idle"), {{"wait"}});
  built.sample(built.thread(822, "worker"), {{"run"}}, 2);
  const std::string json = built.exported(Format::kFirefox);
  // Thread 0 is the process's main thread, which has no samples.
  CHECK(json_at(json, "/threads/0/tid") == R"("812")");
  CHECK(json_at(json, "/threads/0/isMainThread") == "true");
  CHECK(json_at(json, "/threads/3/name") == R"("worker")");
  CHECK(json_at(json, "/meta/initialSelectedThreads") == "[3]");
  CHECK(json_at(json, "/meta/initialVisibleThreads") == "[3,0,1]");
  CHECK(json_at(json, "/meta/interval") == "0.5");
  CHECK(json_at(json, "/threads/3/samples/timeDeltas") == "[151.0,0.5]");
  CHECK(json_at(json, "/threads/3/samples/threadCPUDelta") == "[500000,500000]");
}

TEST_CASE("a Firefox profile keeps the programs of one pid apart") {
  BuiltProfile built;
  built.sample(built.thread(812, "java"), {{"before"}}, 2);
  built.data.processes[{}].end_ns = built.data.end_ns;
  const auto next = built.data.processes.add({812, "node", "", built.data.end_ns, std::nullopt});
  built.sample(built.thread(812, "node", ThreadRole::kApplication, next), {{"after"}});
  const std::string json = built.exported(Format::kFirefox);
  CHECK(json_at(json, "/threads/0/processShutdownTime") == "1.0");
  CHECK(json_at(json, "/threads/1/processStartupTime") == "1.0");
  CHECK(json_at(json, "/threads/1/pid") == R"("812.1")");
  CHECK(json_at(json, "/threads/1/tid") == R"("812.1")");
  CHECK(json_at(json, "/threads/2").empty());
}

TEST_CASE("code events become markers and a counter that starts at zero") {
  using Kind = profile::CodeEvent::Kind;
  BuiltProfile built;
  built.sample(built.thread(812, "main"), {{"run"}}, 4);
  const auto add = [&](uint64_t ms, uint64_t size, Kind kind) {
    built.data.code_events.push_back({BuiltProfile::kStartNs + ms * 1'000'000,
                                      0x7000,
                                      size,
                                      {},
                                      built.function("cold"),
                                      Category::kCompiled,
                                      kind});
  };
  add(0, 100, Kind::kLoad);
  add(0, 20, Kind::kLoad);
  add(2, 100, Kind::kUnload);
  const std::string json = built.exported(Format::kFirefox);
  CHECK(json_at(json, "/counters/0/samples/count") == "[0,120,-100]");
  CHECK(json_at(json, "/counters/0/samples/time") == "[0.0,0.0,2.0]");
  CHECK(json_at(json, "/threads/0/markers/data/2/type") == R"("Code unload")");
  CHECK(json_at(json, "/threads/0/markers/data/2/size") == "100");
  const std::string name = json_at(json, "/threads/0/markers/data/2/function");
  CHECK(json_at(json, "/shared/stringArray/" + name) == R"("cold")");
}

TEST_CASE("what the Firefox Profiler would narrow is left out, not wrapped") {
  BuiltProfile built;
  built.sample(built.thread(812, "main"), {{"near", 7, Category::kCompiled, 0x7fffffff},
                                           {"far", 8, Category::kCompiled, 0x100000010}});
  // A line of an included file would be shown against the function's own.
  built.data.frames[profile::FrameId{1}].file = built.data.files.add("other.h");
  const std::string json = built.exported(Format::kFirefox);
  CHECK(json_at(json, "/shared/frameTable/address") == "[2147483647,-1]");
  CHECK(json_at(json, "/shared/frameTable/line") == "[7,null]");
}

TEST_CASE("breakpad ids are in GUID order") {
  CHECK(firefox::breakpad_id("2a20aed1e513ad653e002bcb7fd80c9b11223344") ==
        "D1AE202A13E565AD3E002BCB7FD80C9B0");
  CHECK(firefox::breakpad_id("") == std::string(33, '0'));
}

TEST_CASE("a profile too large for a browser earns a warning") {
  BuiltProfile built;
  built.sample(built.thread(812, "main"), {{"run"}});
  const Format format = GENERATE(Format::kFirefox, Format::kHtml);
  const auto warnings = [&](const exporter::Options& options) {
    const ScratchDir scratch;
    const int saved = dup(STDERR_FILENO);
    const int file = creat((scratch / "err").c_str(), 0600);
    dup2(file, STDERR_FILENO);
    built.exported(format, options);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(file);
    return read_file(scratch / "err");
  };
  exporter::Options options;
  CHECK(warnings(options).empty());
  options.browser_limit = 100;
  CHECK(warnings(options).find("a browser may fail") != std::string::npos);
}

TEST_CASE("extensions choose the format") {
  CHECK(exporter::format_for_path("a.json.gz") == Format::kFirefox);
  CHECK(exporter::format_for_path("a.json") == Format::kFirefox);
  CHECK(exporter::format_for_path("a.json/b.html") == Format::kHtml);
  CHECK(exporter::format_for_path("a.pb.gz") == Format::kPprof);
  CHECK(exporter::format_for_path("a.folded") == Format::kFolded);
  CHECK(exporter::format_for_path("P.HTML") == Format::kHtml);
  CHECK_FALSE(exporter::format_for_path("a.gz"));
  CHECK_FALSE(exporter::format_for_path("-"));
}

TEST_CASE("gzip and base64 round-trip at every size") {
  const size_t size = GENERATE(0, 1, 2, 3, 65'537, 528'000, 3'200'001);
  std::mt19937 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  CHECK((gunzip(encoded<exporter::GzipSink>(bytes)) == bytes));
  bytes.resize(size % 100'000);
  CHECK((from_base64(encoded<exporter::Base64Sink>(bytes)) == bytes));
}

TEST_CASE("sources are found by the end of their path") {
  const ScratchDir scratch;
  const auto write = GENERATE(&write_tree, &write_zip);
  write(scratch / "root", {"java.base/java/util/Map.java", "old/java.base/java/util/Map.java",
                           "a/p/Twin.java", "b/p/Twin.java", "Node.java", "src/main.c", "main.c"});
  const auto find = [&](const std::string& file) {
    return exporter::find_sources({scratch / "root"}, {file}).at(0).value_or("none");
  };
  CHECK(find("java/util/Map.java") == "java.base/java/util/Map.java");
  CHECK(find("/build/src/main.c") == "src/main.c");
  CHECK(find("Node.java") == "Node.java");
  CHECK(find("til/Map.java") == "none");
  CHECK(find("other/Node.java") == "none");
  CHECK(find("p/Twin.java") == "none");

  write_file(scratch / "outside.txt", "private");
  CHECK(find("../outside.txt") == "none");
  CHECK(find(scratch / "outside.txt") == "none");
}

TEST_CASE("the first root that has a source wins") {
  const ScratchDir scratch;
  write_tree(scratch / "dir", {"new/p/A.java"});
  write_zip(scratch / "src.jar", {"p/A.java", "p/B.java"});
  CHECK(exporter::find_sources({scratch / "dir/", scratch / "src.jar"}, {"p/A.java", "p/B.java"}) ==
        Texts{"new/p/A.java", "p/B.java"});
}

TEST_CASE("a damaged source is left out, and a wrong root refused") {
  const ScratchDir scratch;
  const std::string path = "p/A.java";
  write_zip(scratch / "src.jar", {path, "p/B.java"});
  std::string bytes = read_file(scratch / "src.jar");
  bytes[bytes.find(path) + path.size() + 3] ^= 1;
  write_file(scratch / "src.jar", bytes);
  CHECK(exporter::find_sources({scratch / "src.jar"}, {path, "p/B.java"}) ==
        Texts{std::nullopt, "p/B.java"});

  write_file(scratch / "notes.txt", "no archive");
  CHECK_THROWS_AS(exporter::check_source_root(scratch / "notes.txt"), Error);
  CHECK_THROWS_AS(exporter::check_source_root(scratch / "missing"), Error);
}

}  // namespace
}  // namespace jitagent::test
