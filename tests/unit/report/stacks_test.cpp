// What becomes of call chains that frame pointers got wrong.
#include "tests/support/catch.h"
#include "tests/unit/report/scene.h"

namespace jitagent::profile {
namespace {

// push rbp; mov rbp, rsp; nop ...; pop rbp; ret
const std::string kFramed = "\x55\x48\x8b\xec" + std::string(10, '\x90') + "\x5d\xc3";
const std::string kFrameless(16, '\x90');

struct ChainScene : Scene {
  explicit ChainScene(const std::string& runtime_file = "libjvm.so") {
    recording.feature(perf_data::kFeatureArch, recording.fields().u32(8).text("x86_64"));
    map_file(runtime_file);
    add_dump(new_dump()
                 .load("root", kRoot, kFramed, kRoot)
                 .load("framed", kWithFrame, kFramed, kWithFrame)
                 .load("frameless", kWithoutFrame, kFrameless, kWithoutFrame));
  }
  void add_chain(std::vector<uint64_t> chain) {
    chain.insert(chain.begin(), kContextUser);
    recording.sample(++time, kPid, chain[1], chain);
  }

  static constexpr uint64_t kRoot = kHeap;
  static constexpr uint64_t kWithFrame = kHeap + 16;
  static constexpr uint64_t kWithoutFrame = kHeap + 32;
  uint64_t time = 10;
};

TEST_CASE_METHOD(ChainScene,
                 "a prologue and an epilogue skip their caller, and the stack says so") {
  for (const uint64_t offset : {0, 1, 4, 14, 15}) add_chain({kWithFrame + offset, kRoot + 9});
  const std::string gap = "root;[missing caller];framed";
  CHECK(stacks() == Names{gap, gap, "root;framed", "root;framed", gap});
  CHECK(profile.diagnosis.missing_callers == 3);
}

TEST_CASE_METHOD(ChainScene, "so does code that keeps no frame pointer, wherever it is") {
  add_chain({kWithFrame + 8, kWithoutFrame + 9, kRoot + 9});
  add_chain({kWithoutFrame + 8});
  recording.sample(20, kPid, kWithoutFrame);  // without a chain, nothing is missing
  CHECK(stacks() ==
        Names{"root;[missing caller];frameless;framed", "[missing caller];frameless", "frameless"});
}

TEST_CASE_METHOD(ChainScene, "the warning gives the share, and a cure for the recorder") {
  for (int i = 0; i < 40; ++i) add_chain({(i < 30 ? kWithoutFrame : kWithFrame) + 8, kRoot + 9});
  const auto warning = [&] {
    load();
    REQUIRE(warnings().back() == "missing_callers");
    return profile.diagnosis.warnings.back();
  };
  CHECK(warning().text.starts_with("75% of the stacks lack callers"));
  CHECK(warning().cure.find("PreserveFramePointer") != std::string::npos);
  CHECK(warning().cure.find("`perf record --call-graph") != std::string::npos);
  options.recorder = attribute::Recorder::kJitagent;
  CHECK(warning().cure.ends_with("`jitagent record --stacks unwind`."));
}

TEST_CASE("Erlang's stacks are whole though their root is generated code") {
  ChainScene scene("beam.smp");
  for (int i = 0; i < 40; ++i) scene.add_chain({ChainScene::kWithFrame + 8, ChainScene::kRoot + 9});
  scene.load();
  CHECK(scene.warnings().empty());
}

TEST_CASE_METHOD(ChainScene, "a missing file is reported by the stacks that pass through it") {
  for (int i = 0; i < 4; ++i) add_chain({kWithFrame + 8, 0x8010});
  load();
  REQUIRE(warnings() == Names{"file_missing"});
  CHECK(profile.diagnosis.warnings[0].text ==
        "4 stacks (100%) have frames in files that were not found: /none/libjvm.so");
}

}  // namespace
}  // namespace jitagent::profile
