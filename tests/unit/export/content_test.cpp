// What the formats make of detail, tiers, states and warnings, and of two profiles.
#include <fmt/core.h>
#include <sched.h>

#include <random>

#include "tests/support/catch.h"
#include "tests/unit/export/built_profile.h"
#include "tests/unit/export/readers.h"

namespace jitagent::test {
namespace {

using exporter::Format;
using profile::Category;
using profile::Detail;
using Grade = profile::Tier::Grade;
using Lines = std::vector<std::string>;

// The same samples at every detail. At the finest, the tables also hold what code events bring.
BuiltProfile random_profile(unsigned seed, Detail detail) {
  std::mt19937 random(seed);
  BuiltProfile built;
  if (detail == Detail::kAddresses) {
    built.function("f2");
    built.function("never sampled");
    built.data.tiers.add({"A tier that never ran", Grade::kWrapper});
  }
  const profile::TierId tiers[] = {built.data.tiers.add({"C1", Grade::kBaseline}),
                                   built.data.tiers.add({"C2", Grade::kOptimized})};
  const profile::ThreadId threads[] = {built.thread(812, "t0"), built.thread(813, "t1")};
  for (int sample = 0; sample < 600; ++sample) {
    std::vector<Call> calls(1 + random() % 5);
    for (Call& call : calls) {
      call.name = fmt::format("f{}", random() % 3);
      if (&call != calls.data() && random() % 3 == 0) call.category = Category::kInlined;
      call.tier = tiers[random() % 2];
      call.line = random() % 2 * (detail >= Detail::kLines);
      call.address = random() % 2 * (detail == Detail::kAddresses);
    }
    built.sample(threads[random() % 2], calls);
  }
  return built;
}

TEST_CASE("more detail than a format needs does not change its file") {
  const unsigned seed = GENERATE(1, 2, 3);
  const Format format = GENERATE(Format::kHtml, Format::kPprof, Format::kFolded);
  CAPTURE(seed, format);
  attribute::LoadOptions needed;
  exporter::prepare_load(format, needed);
  exporter::Options options;
  options.annotate = options.thread_frames = seed == 1;
  const BuiltProfile coarse = random_profile(seed, needed.detail);
  const BuiltProfile fine = random_profile(seed, Detail::kAddresses);
  REQUIRE(fine.data.stacks.size() > coarse.data.stacks.size());
  CHECK((fine.exported(format, options) == coarse.exported(format, options)));
}

TEST_CASE("one load serves several formats") {
  attribute::LoadOptions load;
  exporter::prepare_load(std::vector{Format::kHtml, Format::kFolded}, load);
  CHECK(load.detail == Detail::kLines);
  CHECK_FALSE(load.code_events);
  exporter::prepare_load(std::vector{Format::kFirefox, Format::kFolded}, load);
  CHECK(load.detail == Detail::kAddresses);
  CHECK(load.code_events);
}

TEST_CASE("a file is the same on one CPU as on all") {
  BuiltProfile built = random_profile(1, Detail::kAddresses);
  // Long names fill several compressed blocks.
  std::mt19937 random(built.data.samples.size());
  for (profile::Function& function : built.data.functions) {
    while (function.name.size() < 300'000) function.name += std::to_string(random());
  }
  const Format format = GENERATE(Format::kHtml, Format::kFirefox, Format::kPprof);
  const std::string on_all = built.exported(format);
  cpu_set_t all;
  cpu_set_t one{};
  REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  const std::string on_one = built.exported(format);
  REQUIRE(sched_setaffinity(0, sizeof all, &all) == 0);
  CHECK((on_one == on_all));
}

TEST_CASE("a method is one function in whichever process it ran") {
  BuiltProfile built;
  const auto other = built.data.processes.add({900, "java", "", BuiltProfile::kStartNs, {}});
  const auto code = built.data.images.add({profile::ImageKind::kJit, "900.jo", "", ""});
  built.sample(built.thread(812, "main"), {{"run"}});
  built.sample(built.thread(900, "main", {}, other), {{.name = "run", .image = code}});
  CHECK(json_at(page_json(built.exported(Format::kHtml)), "/functions/name") == R"(["run"])");
  const Pprof pprof = read_pprof(built.exported(Format::kPprof));
  CHECK(pprof.counts == StackCounts{{"main;run:0", 2}});
  CHECK(std::count(pprof.mappings.begin(), pprof.mappings.end(), "[jit]") == 1);
}

TEST_CASE("a method's tiers are told apart, and it stays one function") {
  BuiltProfile built;
  const auto interpreted = built.data.tiers.add({"interpreted", Grade::kInterpreted});
  const auto c1 = built.data.tiers.add({"C1 level 3", Grade::kBaseline});
  const auto c2 = built.data.tiers.add({"C2", Grade::kOptimized});
  const Call root{"Interpreter", 0, Category::kInterpreter, 0, {}, interpreted};
  built.data.functions[built.function(root.name)].file = profile::FileId::kNone;
  const profile::ThreadId thread = built.thread(812, "main");
  built.sample(thread, {root, {"get", 0, Category::kInterpreter, 0, {}, interpreted}}, 1);
  built.sample(thread, {root, {"get", 0, Category::kCompiled, 0, {}, c1}}, 2);
  built.sample(thread, {root, {"get", 0, Category::kCompiled, 0, {}, c2}}, 4);
  built.data.code_events.push_back({.time_ns = BuiltProfile::kStartNs,
                                    .process = {},
                                    .function = built.function("get"),
                                    .tier = c1});

  CHECK(built.exported(Format::kFolded) == "Interpreter;get 7\n");
  exporter::Options options;
  options.annotate = true;
  CHECK(built.exported(Format::kFolded, options) ==
        "Interpreter;get_[0] 1\nInterpreter;get_[1] 2\nInterpreter;get_[j] 4\n");
  CHECK(read_pprof(built.exported(Format::kPprof)).counts ==
        StackCounts{{"main;Interpreter:0;get:0", 7}});
  const std::string page = built.exported(Format::kHtml);
  CHECK(json_at(page_json(page), "/functions/name") == R"(["Interpreter","get"])");
  CHECK(read_page_recordings(page).at(0).frames ==
        Lines{"Interpreter/interpreter/", "get/compiled/C2", "get/baseline/C1 level 3",
              "get/interpreter/interpreted"});

  const std::string json = built.exported(Format::kFirefox);
  const auto category_of = [&](int frame) {
    const auto cell = [&](const char* column) {
      return json_at(json, fmt::format("/shared/frameTable/{}/{}", column, frame));
    };
    const std::string category = "/meta/categories/" + cell("category");
    return json_at(json, category + "/name") +
           json_at(json, category + "/subcategories/" + cell("subcategory"));
  };
  CHECK(Lines{category_of(0), category_of(1), category_of(2), category_of(3)} ==
        Lines{R"("Interpreter""interpreted")", R"("Interpreter""interpreted")",
              R"("Baseline""C1 level 3")", R"("Compiled""C2")"});
  CHECK(json_at(json, "/shared/frameTable/func") == "[0,1,1,1]");
  const std::string tier = json_at(json, "/threads/0/markers/data/0/tier");
  CHECK(json_at(json, "/shared/stringArray/" + tier) == R"("C1 level 3")");
}

TEST_CASE("waiting samples are told from running ones") {
  BuiltProfile built;
  built.data.events[{}].unit = profile::Unit::kWallNanoseconds;
  built.sample(built.thread(812, "main"), {{"read"}}, 3);
  built.data.samples[1].state = built.data.samples[2].state = profile::ThreadState::kWaiting;

  const Pprof pprof = read_pprof(built.exported(Format::kPprof));
  CHECK(pprof.sample_types == Lines{"samples/count", "wall/nanoseconds"});
  CHECK(pprof.states == std::map<std::string, uint64_t>{{"running", 1}, {"waiting", 2}});
  CHECK(read_page_recordings(built.exported(Format::kHtml)).at(0).waiting == 2);
  const std::string json = built.exported(Format::kFirefox);
  CHECK(read_firefox(json) == StackCounts{{"main;read:0", 1}, {"main;read:0;[waiting]:0", 2}});
  CHECK(json_at(json, "/threads/0/samples/threadCPUDelta") == "[500000,0,0]");
  const std::string category = json_at(json, "/shared/frameTable/category/1");
  CHECK(json_at(json, "/meta/categories/" + category + "/name") == R"("Waiting")");
}

TEST_CASE("warnings travel in every format that can hold a note") {
  BuiltProfile built;
  built.sample(built.thread(812, "main"), {{"run"}});
  CHECK(read_pprof(built.exported(Format::kPprof)).comments.empty());

  built.data.diagnosis.warnings.push_back({"lost", "9 samples were lost", "Lower -F."});
  const std::string note = R"("9 samples were lost. Lower -F.")";
  CHECK(read_pprof(built.exported(Format::kPprof)).comments ==
        Lines{"Warning: 9 samples were lost. Lower -F."});
  CHECK(json_at(page_json(built.exported(Format::kHtml)), "/recordings/0/warnings/0") == note);
  const std::string json = built.exported(Format::kFirefox);
  CHECK(json_at(json, "/meta/extra/0/entries/4/value") == note);
  CHECK(json_at(json, "/shared/stringArray/" + json_at(json, "/threads/0/markers/data/0/text")) ==
        note);
}

TEST_CASE("a differential page holds both profiles, and matches functions by name") {
  BuiltProfile before;
  before.sample(before.thread(812, "main"), {{"run"}, {"slow"}}, 3);
  BuiltProfile after;
  after.data.images[{}] = {profile::ImageKind::kAnonymous, "[unknown]", "", ""};
  after.sample(after.thread(900, "main"), {{"run"}, {"fast"}});
  const ScratchDir scratch;
  exporter::write_difference(before.data, after.data, scratch / "diff.html");
  const std::string page = read_file(scratch / "diff.html");
  CHECK(json_at(page_json(page), "/functions/name") == R"(["fast","run","slow"])");
  const std::vector<PageRecording> recordings = read_page_recordings(page);
  CHECK(recordings.at(0).counts == StackCounts{{"main;run:0;slow:0", 3}});
  CHECK(recordings.at(1).counts == StackCounts{{"main;run:0;fast:0", 1}});
}

}  // namespace
}  // namespace jitagent::test
