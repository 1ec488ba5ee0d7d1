// Each runtime's rules, and that they apply to no other.
#include "tests/support/catch.h"
#include "tests/unit/report/scene.h"
#include "tools/runtimes/runtime.h"

namespace jitagent::profile {
namespace {

const runtimes::Runtime& runtime_with(std::vector<std::string_view> paths) {
  return runtimes::recognise(paths);
}

TEST_CASE("a runtime is known by the files that it maps") {
  CHECK(runtime_with({"/bin/java", "/jdk/lib/server/libjvm.so"}).name == "HotSpot");
  CHECK(runtime_with({"/jdk/libjvm.so", "/jdk/libj9vm29.so"}).name == "OpenJ9");
  CHECK(runtime_with({"/usr/bin/python3.13", "/jdk/libjvm.so"}).name == "HotSpot");
  CHECK(runtime_with({"/app/single-file", "/memfd:doublemapper"}).name == ".NET");
  CHECK(runtime_with({"/lib/libnode.so.108"}).name == "V8");
  CHECK(runtime_with({"/lib/libpython3.13.so.1.0"}).name == "CPython");
  CHECK(runtime_with({"/erts/bin/beam.smp"}).name == "BEAM");
  CHECK(runtime_with({"/opt/node/vm", "/libjvm.so/x"}).name == "generic");
}

TEST_CASE("names lose what differs between runs and tiers, and nothing else") {
  const auto java = runtime_with({"libjvm.so"}).stable_name;
  for (const std::string suffix : {"$14.0x0000000800c03000", ".0x00007f1a2c0031f8", "$1.1831932724",
                                   "$14/0x0000000800c03000", "$1/1831932724", "$7.0x80000002a"}) {
    CHECK(java("void a.Foo$$Lambda" + suffix + ".run(int)") == "void a.Foo$$Lambda.run(int)");
  }
  CHECK(java("int j.LambdaForm$MH.1831932724.invoke()") == "int j.LambdaForm$MH.invoke()");
  CHECK(java("void Hidden.0x0000000800c04400.f(Hidden.0x0000000800c04400)") ==
        "void Hidden.f(Hidden)");
  for (const char* name : {"void Foo.lambda$main$0(int[])", "void Foo$1.run()", "adapter(0xbba0)",
                           "stub at.0x10", "JS:*hot a.js"}) {
    CHECK(java(name) == name);
  }
  CHECK(runtime_with({"node"}).stable_name("JS:*hot /app/a.js:1:2") == "JS:hot /app/a.js:1:2");
  CHECK(runtime_with({"node"}).stable_name("Builtin:Add") == "Builtin:Add");
  CHECK(
      runtime_with({"libcoreclr.so"}).stable_name("int32 [A] Shop::Hot(int32[])[OptimizedTier1]") ==
      "int32 [A] Shop::Hot(int32[])");
}

TEST_CASE("short names keep the class and the method") {
  const auto [file, name, expected] = GENERATE(table<const char*, const char*, const char*>({
      {"libjvm.so", "int java.util.HashMap.hash(java.lang.Object)", "HashMap.hash"},
      {"libjvm.so", "void a.B$C.<init>(int[])", "B$C.<init>"},
      {"libjvm.so", "vtable stub", ""},
      {"libcoreclr.so", "int32 [App] Shop.Cart::Add(int32)[Tier0]", "Cart::Add"},
      {"libcoreclr.so", "void Shop.Cart<System.Int32>..ctor(int)", "Cart..ctor"},
      {"python3", "py::fib:/app/w.py", "fib"},
      {"vm", "void a::G1<(K)0, b::C>::do_oop<int>(int*) const [clone .isra.0]", "G1::do_oop"},
      {"vm", "(anonymous namespace)::f(int)", "::f"},
      {"vm", "A::operator<<(int)", ""},
      {"vm", "memcpy", ""},
  }));
  CHECK(runtime_with({file}).short_name(name) == expected);
}

TEST_CASE("a thread's role goes by its own runtime's names") {
  const runtimes::Runtime& jvm = runtime_with({"libjvm.so"});
  for (const char* name : {"C2 CompilerThre", "C1 Comp..hread0"}) {
    CHECK(jvm.role_of(name) == ThreadRole::kCompiler);
    CHECK(runtimes::generic().role_of(name) == ThreadRole::kApplication);
  }
  for (const char* name : {"GC Thread#0", "G1 Conc#1", "G1 Refi..kers#0", "ZWorkerYoung#0"}) {
    CHECK(jvm.role_of(name) == ThreadRole::kGc);
  }
  for (const char* name : {"CMS worker", "G1 handler", "ZWorkerPool", ".NET BGC"}) {
    CHECK(jvm.role_of(name) == ThreadRole::kApplication);
  }
}

TEST_CASE_METHOD(Scene, "an unknown runtime's names stay as they are") {
  const Names names = {"block.0x00000000004005d0", "block.0x0000000000400a00", "JS:*a", "LA;f()V"};
  DumpBuilder dump = new_dump();
  for (size_t i = 0; i < names.size(); ++i) {
    dump.load(names[i], kHeap + 16 * i, 16);
    recording.sample(10 + i, kPid, kHeap + 16 * i);
  }
  add_dump(dump);
  CHECK(stacks() == names);
}

TEST_CASE_METHOD(Scene, "advice is for the runtime that was sampled") {
  const auto [file, cure] = GENERATE(table<const char*, const char*>({{"libjvm.so", "-agentpath"},
                                                                      {"node", "--perf-prof"},
                                                                      {"python3", "-X perf_jit"},
                                                                      {"beam.smp", "+JPperf"},
                                                                      {"vm", "libopagent"}}));
  map_file(file);
  recording.mmap(1, kPid, kHeap, 0x1000, "//anon").sample(9, kPid, kHeap);
  REQUIRE(load().diagnosis.warnings.size() == 1);
  const std::string& given = profile.diagnosis.warnings[0].cure;
  CHECK(given.find(cure) != std::string::npos);
  CHECK((given.find("JVM") != std::string::npos) == (file == std::string("libjvm.so")));
}

TEST_CASE_METHOD(Scene, "a late load names nothing from before its dump began") {
  add_dump(DumpBuilder().at(5 * kSecond).header().at(5 * kSecond + 200).load("code", kHeap, 16));
  recording.sample(5 * kSecond - 1, kPid, kHeap).sample(5 * kSecond + 100, kPid, kHeap);
  CHECK(stacks() == Names{"anon (tgid:7 range:0x10000-0x11000)", "code"});
  CHECK(reasons() == Names{"before_dump"});
}

TEST_CASE("events that differ only in their PMU have one name") {
  CHECK(events::name_without_pmu("cpu_core/cycles/u") == "cycles:u");
  CHECK(events::name_without_pmu("cpu_atom/cycles:u/") == "cycles:u");
  CHECK(events::name_without_pmu("cpu_atom/cycles/") == "cycles");
  CHECK(events::name_without_pmu("cycles:u").empty());
}

}  // namespace
}  // namespace jitagent::profile
