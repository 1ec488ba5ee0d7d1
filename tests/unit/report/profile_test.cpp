// From built recordings and dumps to the profile and its tables.
#include "libopagent/wire/extension.h"
#include "tests/support/catch.h"
#include "tests/support/errors.h"
#include "tests/unit/report/scene.h"
#include "tools/report/cost_table.h"

namespace jitagent::profile {
namespace {

TEST_CASE_METHOD(Scene, "a new mapping splits an old one from its own time on") {
  recording.sample(30, 7, 0x1400).sample(31, 7, 0x1000).sample(32, 7, 0x1fff).sample(15, 7, 0x1400);
  recording.sample(5, 7, 0x1400)
      .mmap(20, 7, 0x1400, 0x100, "/none/new")
      .mmap(10, 7, 0x1000, 0x1000, "/none/old");
  CHECK(stacks() == Names{"[unknown]", "old", "new", "old", "old"});
  CHECK(reasons() == Names{"file_missing", "unmapped"});
}

TEST_CASE_METHOD(Scene, "mappings and samples before their COMM get the full application name") {
  recording.mmap(1, 7, 0x1000, 0x100, "/none/libc.so");
  recording.mmap(2, 7, 0x2000, 0x100, "/none/a-rather-long-program-name");
  recording.sample(3, 7, 0x1000).comm(4, 7, 7, "a-rather-long-p");
  CHECK(applications() == Names{"a-rather-long-program-name"});
  CHECK(profile.processes[ProcessId{0}].executable == "/none/a-rather-long-program-name");
}

TEST_CASE_METHOD(Scene, "a child has its parent's mappings and code as they were at the fork") {
  add_dump(new_dump().at(5).load("before", kHeap, 16).at(30).load("after", kHeap, 16));
  recording.fork(20, 7, 8).sample(40, 8, 0x5000).sample(41, 8, kHeap).sample(42, 7, kHeap);
  recording.mmap(10, 7, 0x5000, 0x100, "/none/early").mmap(30, 7, 0x5000, 0x100, "/none/late");
  recording.fork(43, 8, 9).sample(44, 9, kHeap);
  CHECK(stacks() == Names{"early", "before", "after", "before"});
}

TEST_CASE_METHOD(Scene, "a child's loads in its parent's dump are its own, from their time on") {
  DumpBuilder dump = new_dump().load("inherited", kHeap, 16).at(30);
  dump.record(0,
              dump.u32(8) + dump.load_fields(kHeap, 1, 9).substr(4) + std::string("own\0\x90", 5));
  add_dump(dump);
  recording.fork(10, 7, 8).sample(20, 8, kHeap).sample(40, 8, kHeap).sample(41, 7, kHeap);
  CHECK(stacks() == Names{"inherited", "own", "inherited"});
}

TEST_CASE_METHOD(Scene, "copies of dumps with one path go to the process that made each, once") {
  const uint32_t without_dump = GENERATE(11, 13);
  Names expected;
  for (const uint32_t pid : {11, 12, 13}) {
    const std::string name = std::to_string(pid);
    recording.mmap(pid * 100, pid, 0x1000, 0x1000, "/none/jit-1.dump", 0, CpuMode::kUser,
                   UINT64_MAX - pid);
    recording.mmap(pid * 100, pid, kHeap, 0x1000, "/none/heap").sample(2000 + pid, pid, kHeap);
    expected.push_back(pid == without_dump ? "heap" : name);
    if (pid == without_dump) continue;
    options.jit_dirs.insert(options.jit_dirs.begin(), directory / name);
    std::filesystem::create_directory(directory / name);
    test::write_file(directory / (name + "/jit-1.dump"),
                     DumpBuilder().at(pid * 100).header().load(name, kHeap, 16).bytes());
  }
  CHECK(stacks() == expected);
}

TEST_CASE_METHOD(Scene, "an older process refuses a copied dump whose code it never mapped") {
  test::write_file(directory / "jit-7.dump", new_dump().load("code", kHeap, 16).bytes());
  recording.mmap(0, 7, 0x1000, 0x1000, "/none/jit-7.dump", 0, CpuMode::kUser, UINT64_MAX)
      .sample(9, 7, kHeap);
  CHECK(stacks() == Names{"[unknown]"});
  recording.mmap(0, 7, kHeap, 0x1000, "//anon");
  CHECK(stacks() == Names{"code"});
}

TEST_CASE_METHOD(Scene, "a torn dump keeps its names, and says what they are worth") {
  DumpBuilder dump = new_dump().load("code", kHeap, 16).at(3 * kSecond);
  // The torn record tells its time, or else the last whole one does.
  const bool with_time = GENERATE(true, false);
  dump.load("last", kHeap + 16, 16);
  add_dump(with_time ? DumpBuilder().raw(dump.bytes().substr(0, dump.bytes().size() - 1))
                     : dump.raw("torn"));
  recording.sample(kSecond, 7, kHeap).sample(2 * kSecond, 7, kHeap);
  CHECK(stacks() == Names{"code", "code"});
  CHECK(profile.diagnosis.doubtful == 0);
  CHECK(warnings() == Names{"dump_damaged"});

  recording.sample(4 * kSecond, 7, kHeap);
  CHECK(stacks() == Names{"code", "code", "code"});
  CHECK(profile.diagnosis.doubtful == 1);
  CHECK(describe_counts(profile.diagnosis).find("1 attributed, perhaps wrongly") !=
        std::string::npos);
  CHECK(warnings() == Names{"dump_damaged", "dump_incomplete"});
  CHECK(profile.diagnosis.warnings.at(1).cure.ends_with("--to 2.000`."));

  add_dump(new_dump().load("whole", kHeap, 16), "b");
  CHECK(stacks() == Names{"code", "code", "whole"});
  CHECK(profile.diagnosis.doubtful == 0);
}

TEST_CASE_METHOD(Scene, "samples at a perf map's reused addresses are counted as doubtful") {
  test::write_file(directory / "perf-7.map", "100 20 old\n100 10 new\n200 10 same\n200 10 same\n");
  recording.sample(1, 7, 0x100).sample(2, 7, 0x200);
  CHECK(stacks() == Names{"new", "same"});
  CHECK(profile.diagnosis.doubtful == 1);
  CHECK(warnings() == Names{"perf_map_reused"});
}

TEST_CASE_METHOD(Scene, "a small file cannot fill memory") {
  for (int i = 0; i < 250; ++i) recording.comm(1, 7, 7, std::string(60000, 'x'));
  const std::string frame = recording.compress(perf_data::kRecordCompressed, 60000).records();
  for (int i = 0; i < 12; ++i) recording.raw(frame);
  recording.sample(2, 7, 1);
  CHECK(test::error_of([&] { load(); }).ends_with("than any recording of its size"));
}

TEST_CASE_METHOD(Scene, "an exec and a reused pid start afresh") {
  add_dump(new_dump().at(5).load("code", kHeap, 16));
  recording.comm(0, 7, 7, "first").sample(10, 7, kHeap).exec(20, 7, "second").sample(30, 7, kHeap);
  recording.exit(40, 7).comm(0, 1, 1, "third").fork(50, 1, 7).sample(60, 7, kHeap);
  CHECK(stacks() == Names{"code", "[unknown]", "[unknown]"});
  CHECK(applications() == Names{"first", "second", "third"});
  CHECK(profile.processes[ProcessId{1}].start_ns == 20);
  CHECK(profile.processes[ProcessId{1}].end_ns == 40);
}

TEST_CASE_METHOD(Scene, "a process outlives its main thread") {
  add_dump(new_dump().at(5 * kSecond).load("code", kHeap, 16));
  recording.fork(5, 7, 7, 8).exit(10, 7).sample(6 * kSecond, 7, kHeap, {}, CpuMode::kUser, 8);
  CHECK(stacks() == Names{"code"});
}

TEST_CASE_METHOD(Scene, "a system-wide recording's idle and dying tasks have names") {
  recording.sample(1, 0, 1, {}, CpuMode::kKernel).sample(2, -1, 1, {}, CpuMode::kKernel);
  CHECK(applications() == Names{"swapper", "[unknown]"});
}

TEST_CASE_METHOD(Scene, "hypervisor samples share a bucket that grows, and ranges have names") {
  recording.mmap(1, 7, 0x1000, 0x1000, "//anon").mmap(1, 7, 0x3000, 0x1000, "[heap]");
  recording.sample(2, 7, 0x1500, {}, CpuMode::kHypervisor)
      .sample(3, 7, 0x90, {}, CpuMode::kHypervisor);
  recording.sample(4, 7, 0x1500).sample(5, 7, 0x3000).sample(6, 7, 0x1500, {}, CpuMode::kGuestUser);
  const std::string bucket = "[hypervisor_bucket] (range:0x90-0x1500)";
  CHECK(stacks() == Names{bucket, bucket, "anon (tgid:7 range:0x1000-0x2000)",
                          "[heap] (tgid:7 range:0x3000-0x4000)", "[guest]"});
  CHECK(reasons() == Names{"no_dump", "hypervisor", "guest"});
}

TEST_CASE_METHOD(Scene,
                 "mappings never evict code, and a late load takes the samples just before it") {
  add_dump(new_dump().at(5 * kSecond).load("code", kHeap, 16));
  recording.mmap(6 * kSecond, 7, kHeap, 0x2000, "/memfd:doublemapper (deleted)");
  recording.sample(2 * kSecond, 7, kHeap)
      .sample(5 * kSecond - 1, 7, kHeap)
      .sample(7 * kSecond, 7, kHeap);
  CHECK(stacks() == Names{"anon (tgid:7 range:0x10000-0x11000)", "code", "code"});
  CHECK(profile.diagnosis.late == 1);
  CHECK(reasons() == Names{"not_in_dump"});
}

TEST_CASE_METHOD(Scene, "callers are named by their call, and kernel frames by a moved kallsyms") {
  add_dump(new_dump().load("caller", kHeap, 16).load("next", kHeap + 16, 16));
  options.kallsyms = directory / "kallsyms";
  test::write_file(options.kallsyms, "f000 T _text\nf100 T entry\nf200 t work\n");
  recording.mmap(0, -1, 0xa000, 0x1000, "[kernel.kallsyms]_text", 0xa000, CpuMode::kKernel);
  recording.sample(9, 7, 0xa210,
                   {kContextKernel, 0xa210, 0xa200, kContextUser, kHeap + 16, kHeap + 16},
                   CpuMode::kKernel);
  recording.sample(10, 7, 0xb000, {}, CpuMode::kKernel);  // outside the kernel's mapping
  CHECK(stacks() == Names{"caller;next;entry;work", "[kernel.kallsyms]"});
}

TEST_CASE_METHOD(Scene, "a stray word in a user's stack is no marker") {
  add_dump(new_dump().load("leaf", kHeap, 16).load("root", kHeap + 16, 16));
  const uint64_t stray = GENERATE(UINT64_MAX, kContextKernel, events::kContextUserDeferred);
  recording.sample(9, 7, kHeap, {kContextUser, kHeap, stray, kHeap + 20});
  CHECK(stacks() == Names{"root;[unknown];leaf"});
  CHECK(warnings().empty());
}

TEST_CASE_METHOD(Scene, "a frame pointer that loops is neither recursion nor a cut stack") {
  add_dump(new_dump().load("code", kHeap, 16));
  const auto add_chain_of = [&](uint64_t time, uint64_t caller) {
    std::vector<uint64_t> chain = {kContextUser, kHeap};
    chain.resize(128, caller);
    recording.sample(time, 7, kHeap, chain);
  };
  add_chain_of(8, 0);
  add_chain_of(9, 0x42);
  CHECK(stacks() == Names{"code", "[unknown];code"});
  CHECK(warnings().empty());
  add_chain_of(10, kHeap + 4);
  CHECK(std::ranges::count(stacks().at(2), ';') == 126);
  CHECK(warnings() == Names{"stacks_cut"});
}

TEST_CASE_METHOD(Scene, "a remembered stack is dropped when a caller's code is replaced") {
  add_dump(new_dump()
               .load("leaf", kHeap, 16)
               .load("old", kHeap + 16, 16)
               .at(20)
               .load("new", kHeap + 16, 16));
  for (const uint64_t time : {10, 30, 11})
    recording.sample(time, 7, kHeap, {kContextUser, kHeap, kHeap + 20});
  CHECK(stacks() == Names{"old;leaf", "old;leaf", "new;leaf"});
  CHECK(profile.samples[0].stack == profile.samples[1].stack);
}

TEST_CASE_METHOD(Scene, "names are not trusted after a close or a loss") {
  DumpBuilder dump = new_dump().load("code", kHeap, 16).at(kSecond);
  add_dump(GENERATE(true, false) ? dump.close()
                                 : dump.extension(0, wire::extension::kLoss, "\x1c"));
  recording.sample(10, 7, kHeap).sample(5 * kSecond, 7, kHeap).sample(9 * kSecond, 7, kHeap);
  CHECK(stacks() == Names{"code", "7.jo", "7.jo"});
  CHECK(reasons() == Names{"dump_ended"});
  options.stale_names = true;
  CHECK(stacks() == Names{"code", "code", "code"});
  add_dump(new_dump().at(8 * kSecond).load("attached again", kHeap, 16), "b");
  CHECK(stacks() == Names{"code", "code", "attached again"});
}

TEST_CASE_METHOD(Scene, "a close during shutdown costs no names") {
  add_dump(new_dump().load("code", kHeap, 16).at(100).close());
  recording.sample(200, 7, kHeap).exit(300, 7).sample(9 * kSecond, 8, 1);
  CHECK(stacks() == Names{"code", "[unknown]"});
}

TEST_CASE_METHOD(Scene, "of two writers the one with lines wins, and code counts once") {
  add_dump(new_dump().load("plain", kHeap, 16).load("only here", kHeap + 16, 16), "a");
  add_dump(new_dump().lines(kHeap, {{kHeap, 3, "A.cs"}}).load("with lines", kHeap, 16), "b");
  recording.sample(10, 7, kHeap).sample(11, 7, kHeap + 16);
  CHECK(stacks() == Names{"with lines", "only here"});
  CHECK(profile.code_events.size() == 2);
}

TEST_CASE_METHOD(Scene, "a dump from another run is refused") {
  add_dump(new_dump().at(50 * kSecond).load("code", kHeap, 16));
  recording.sample(10, 7, kHeap);
  load();
  CHECK(reasons() == Names{"dump_missing"});
  CHECK(profile.diagnosis.warnings.at(0).text.find("was not written while") != std::string::npos);
}

TEST_CASE_METHOD(Scene, "the CPU counter's times are converted, or else not used") {
  recording = test::RecordingBuilder(std::vector{test::BuiltEvent{.monotonic = false}});
  add_dump(new_dump(1)
               .at(0)
               .load("old", kHeap, 16)
               .load("alone", kHeap + 16, 16)
               .at(400)
               .load("new", kHeap, 16));
  recording.sample(1299, 7, kHeap).sample(1300, 7, kHeap).sample(1301, 7, kHeap + 16);
  CHECK(stacks() == Names{"7.jo", "7.jo", "alone"});
  CHECK(reasons() == Names{"ambiguous"});
  CHECK(warnings() == Names{"no_common_clock"});
  recording.record(perf_data::kRecordTimeConv, 0, recording.fields().u64(2).u64(3).u64(1000));
  CHECK(stacks() == Names{"old", "new", "alone"});
}

TEST_CASE_METHOD(Scene, "bodies are merged, or kept apart with OProfile's suffixes") {
  map_file("libjvm.so");
  DumpBuilder dump = new_dump().at(0).load("LA;f()V", kHeap, 16).at(30).load("g", kHeap + 8, 16);
  add_dump(dump.load("LA;f()V", kHeap + 64, 16).at(50).move(kHeap + 64, kHeap + 96, 16, 2));
  recording.sample(10, 7, kHeap + 8)
      .sample(40, 7, kHeap + 8)
      .sample(41, 7, kHeap + 64)
      .sample(100, 7, kHeap + 96);
  CHECK(stacks() == Names{"void A.f()", "g", "void A.f()", "void A.f()"});
  int64_t live_bytes = 0;
  for (const CodeEvent& event : profile.code_events)
    live_bytes += event.kind == CodeEvent::Kind::kLoad ? 16 : -16;
  CHECK(profile.code_events.size() == 6);
  CHECK(live_bytes == 32);
  options.bodies = true;
  CHECK(stacks() == Names{"void A.f()%30", "g%70", "void A.f()~1", "void A.f()~1"});
}

TEST_CASE_METHOD(Scene, "filters skip samples with a reason, and fail when they match none") {
  map_file("libjvm.so");
  recording.comm(0, 7, 7, "java").comm(0, 7, 8, "C2 CompilerThre").comm(0, 9, 9, "sh");
  recording.sample(0, 7, 1).sample(kSecond, 7, 1, {}, CpuMode::kUser, 8).sample(kSecond, 9, 1);
  recording.sample(2 * kSecond, 7, 1).sample(3 * kSecond, 7, 1);
  options.processes = {"ja*"};
  options.threads = {"C2 CompilerThread0"};
  options.from_seconds = 0.5;
  options.to_seconds = 2.5;
  CHECK(load().samples.size() == 1);
  CHECK(profile.threads[ThreadId{0}].role == ThreadRole::kCompiler);
  CHECK(codes(profile.diagnosis.skipped_reasons) ==
        Names{"other_time", "other_process", "other_thread"});
  CHECK(profile.diagnosis.skipped == 4);
  options.threads = {"1234"};
  CHECK(test::error_of([&] { load(); }) == "no sample matches --thread");
  options.events = {"cycles"};
  CHECK(test::error_of([&] { load(); }) == "the recording has no event called cycles");
}

TEST_CASE_METHOD(Scene, "totals count recursion once") {
  add_dump(new_dump().load("outer", kHeap, 16).load("inner", kHeap + 16, 16));
  const uint64_t outer = kHeap + 4;
  const uint64_t inner = kHeap + 20;
  recording.sample(10, 7, inner, {kContextUser, inner, outer, inner, outer});
  recording.sample(11, 7, inner, {kContextUser, inner, outer}).sample(12, 7, outer);
  const report::CostTable table =
      report::make_tables(load(), {.order = report::Order::kTotal}).at(0);
  REQUIRE(table.rows.size() == 2);
  CHECK(table.rows[0].symbol == "outer");
  CHECK(table.rows[0].self.samples == 1);
  CHECK(table.percent_of(table.rows[0].total) == 100);
  CHECK(table.rows[1].self.samples == 2);
  CHECK(table.rows[1].total.samples == 2);
  CHECK(report::make_tables(profile, {.threshold = 50}).at(0).omitted_rows == 1);
}

}  // namespace
}  // namespace jitagent::profile
