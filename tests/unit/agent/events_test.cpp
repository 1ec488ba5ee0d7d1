// Event sequences that a real JVM produces too rarely to wait for.

#include <cstring>
#include <random>

#include "agent/jvmti/code_reporter.h"
#include "agent/jvmti/method_describer.h"
#include "tests/support/catch.h"
#include "tests/unit/opagent/harness.h"

using namespace jitagent;
using namespace jitagent::jvmti;

namespace {

// Stands for both a jmethodID and its class.
struct FakeMethod {
  const char* name;
  const char* file;
  std::vector<jvmtiLineNumberEntry> lines;

  jmethodID id() { return reinterpret_cast<jmethodID>(this); }
};

const FakeMethod& fake(void* handle) {
  return *static_cast<const FakeMethod*>(handle);
}

// A failing call leaves a wild pointer behind, as the specification allows.
jvmtiError give(const char* text, char** to) {
  *to = text != nullptr ? strdup(text) : reinterpret_cast<char*>(1);
  return text != nullptr ? JVMTI_ERROR_NONE : JVMTI_ERROR_ABSENT_INFORMATION;
}

class FakeJvm {
 public:
  FakeJvm() {
    env_.functions = &functions_;
    functions_.Deallocate = [](jvmtiEnv*, unsigned char* memory) {
      free(memory);
      return JVMTI_ERROR_NONE;
    };
    functions_.GetMethodDeclaringClass = [](jvmtiEnv*, jmethodID id, jclass* holder) {
      *holder = reinterpret_cast<jclass>(id);
      return fake(id).name != nullptr ? JVMTI_ERROR_NONE : JVMTI_ERROR_WRONG_PHASE;
    };
    functions_.GetClassSignature = [](jvmtiEnv*, jclass, char** to, char**) {
      return give("Lp/C;", to);
    };
    functions_.GetSourceFileName = [](jvmtiEnv*, jclass holder, char** to) {
      return give(fake(holder).file, to);
    };
    functions_.GetMethodName = [](jvmtiEnv*, jmethodID id, char** name, char** descriptor, char**) {
      give("()V", descriptor);
      return give(fake(id).name, name);
    };
    functions_.GetLineNumberTable = [](jvmtiEnv*, jmethodID id, jint* count,
                                       jvmtiLineNumberEntry** table) {
      const auto& lines = fake(id).lines;
      if (lines.empty()) return JVMTI_ERROR_ABSENT_INFORMATION;
      *count = static_cast<jint>(lines.size());
      *table = static_cast<jvmtiLineNumberEntry*>(calloc(lines.size(), sizeof lines[0]));
      std::copy(lines.begin(), lines.end(), *table);
      return JVMTI_ERROR_NONE;
    };
  }

  struct Pc {
    size_t offset;
    std::vector<jmethodID> methods;  // innermost first
    std::vector<jint> bytecode_indexes;
  };

  // Each range as "END stack;", the stack innermost first.
  std::string describe(FakeMethod& method, std::vector<Pc> pcs, uint64_t unload_count = 0) {
    std::vector<PCStackInfo> stacks;
    stacks.reserve(pcs.size());
    for (Pc& pc : pcs) {
      stacks.push_back({code_ + pc.offset, static_cast<jint>(pc.methods.size()), pc.methods.data(),
                        pc.bytecode_indexes.data()});
    }
    jvmtiCompiledMethodLoadInlineRecord inlined{
        {JVMTI_CMLR_INLINE_INFO, 1, 0, nullptr}, static_cast<jint>(stacks.size()), stacks.data()};
    const jvmtiCompiledMethodLoadRecordHeader unknown{JVMTI_CMLR_DUMMY, 1, 0, &inlined.header};
    MethodDescriber describer(&env_, {method.id(), code_, 64, {}, &unknown}, true);
    const auto function = describer.describe(names_, unload_count);
    if (!function) return "nothing";

    std::string text;
    for (const op_inline_range& range : std::span(function->ranges, function->range_count)) {
      text += std::to_string(range.end);
      for (uint32_t i = range.frame; i != OP_NO_CALLER; i = function->frames[i].caller) {
        const op_method& source = function->methods[function->frames[i].method];
        text += std::string(" ") + (source.filename ? source.filename : source.name) + ":" +
                std::to_string(function->frames[i].line);
      }
      text += "; ";
    }
    return text;
  }

 private:
  jvmtiInterface_1_ functions_{};
  jvmtiEnv env_{};
  MethodNames names_;
  char code_[128] = {};
};

class ReporterInScratch {
 public:
  ReporterInScratch() {
    agent::Options options;
    options.dir = scratch_.path();
    options.unwind = false;
    reporter.start(options);
  }
  ~ReporterInScratch() { reporter.stop(); }

  void stub(const char* name, uint64_t vma, uint64_t size, Arrival arrival) {
    reporter.report_stub(name, reinterpret_cast<const void*>(vma), size, arrival);
  }
  void method(const char* name, uint64_t vma, uint64_t size, Arrival arrival = Arrival::kLive) {
    reporter.report_method(name, test::function_at(name, vma, size), arrival);
  }
  test::SeenDump dump() const {
    std::filesystem::recursive_directory_iterator below(scratch_.path());
    return test::read_dump((++below)->path());
  }

 private:
  test::ScratchDir scratch_;
  agent::Recorder recorder_;

 public:
  CodeReporter reporter{recorder_};
};

}  // namespace

TEST_CASE("a pc ends its range, and the code after the last is the compiled method's") {
  FakeJvm jvm;
  FakeMethod outer{"outer", "A.java", {{9, 12}, {0, 10}, {4, 11}}};
  FakeMethod inner{"inner", "B.java", {{0, 20}}};
  CHECK(jvm.describe(outer, {{8, {outer.id()}, {-1}},
                             {16, {outer.id()}, {3}},
                             {12, {outer.id()}, {9}},
                             {40, {inner.id(), outer.id()}, {0, 5}}}) ==
        "16 p/A.java:10; 40 p/B.java:20 p/A.java:11; 64 p/A.java:11; ");
  CHECK(jvm.describe(outer, {}) == "64 p/A.java:10; ");
  CHECK(jvm.describe(outer, {{4, {}, {}}, {100, {outer.id()}, {9}}}) == "64 p/A.java:12; ");
}

TEST_CASE("random stacks get the lines that a plain search of the tables gives") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const auto below = [&](size_t limit) { return static_cast<jint>(random() % limit); };
  std::vector<FakeMethod> methods(GENERATE(2, 900), {"m", "A.java", {}});
  for (FakeMethod& method : methods) {
    for (int i = below(7); i > 0; --i) method.lines.push_back({below(12), 1 + below(4)});
  }
  const auto line_at = [](const FakeMethod& method, jlocation at) {
    if (at < 0) {
      at = INT32_MAX;
      for (const auto& entry : method.lines) at = std::min(at, entry.start_location);
    }
    jvmtiLineNumberEntry best{-1, 0};
    for (const auto& entry : method.lines) {
      if (entry.start_location <= at && entry.start_location >= best.start_location) best = entry;
    }
    return best.line_number;
  };

  FakeJvm jvm;
  for (int event = 0; event < 20; ++event) {
    std::vector<FakeJvm::Pc> pcs;
    std::string expected;
    FakeJvm::Pc pc{0, {methods[0].id()}, {0}};
    std::string previous_identity;
    size_t last_start = 0;
    while (++pc.offset <= 64) {
      if (const int change = below(3); change == 0 && pc.methods.size() > 1) {
        pc.methods.erase(pc.methods.begin());
      } else if (change == 1) {
        pc.methods.insert(pc.methods.begin(), methods[below(methods.size())].id());
      }
      pc.bytecode_indexes.resize(pc.methods.size());
      pc.bytecode_indexes[below(pc.methods.size())] = below(14) - 1;
      pcs.push_back(pc);
      std::string stack;
      std::string identity;
      for (size_t i = 0; i < pc.methods.size(); ++i) {
        const FakeMethod& method = fake(pc.methods[i]);
        stack += " p/A.java:" + std::to_string(line_at(method, pc.bytecode_indexes[i]));
        identity += std::to_string(&method - methods.data()) + " ";
      }
      // Equal neighbours are one range.
      if (identity + stack == previous_identity) expected.resize(last_start);
      previous_identity = identity + stack;
      last_start = expected.size();
      expected += std::to_string(pc.offset) + stack + "; ";
    }
    REQUIRE(jvm.describe(methods[0], pcs) == expected);
  }
}

TEST_CASE("a method without source or name costs the others nothing") {
  FakeJvm jvm;
  FakeMethod outer{"outer", "A.java", {{0, 10}}};
  FakeMethod bare{"bare", nullptr, {}};
  FakeMethod dying{nullptr, nullptr, {}};
  CHECK(jvm.describe(outer,
                     {{8, {bare.id(), outer.id()}, {0, 0}}, {64, {nullptr, outer.id()}, {0, 0}}}) ==
        "8 void p.C.bare():0 p/A.java:10; 64 [unknown method]:0 p/A.java:10; ");
  CHECK(jvm.describe(dying, {}) == "nothing");
}

TEST_CASE("cached methods do not outlive redefinition or the reuse of their id") {
  FakeJvm jvm;
  FakeMethod method{"first", "A.java", {{0, 10}}};
  CHECK(jvm.describe(method, {}) == "64 p/A.java:10; ");
  method = {"first", "B.java", {{0, 30}}};
  CHECK(jvm.describe(method, {}) == "64 p/B.java:30; ");
  method = {"second", nullptr, {{0, 30}}};
  CHECK(jvm.describe(method, {}, 1) == "64 void p.C.second():30; ");
}

TEST_CASE("reported bodies are found as in a plain map, whatever was looked up before") {
  std::mt19937 random(7);
  ReportedBodies bodies;
  std::map<uint64_t, uint64_t> plain;
  for (uint64_t step = 0; step < 20000; ++step) {
    const uint64_t vma = random() % 40;
    if (const auto choice = random() % 3; choice == 0) {
      bodies.put(vma, {vma + 1, step, false});
      plain[vma] = step;
    } else if (choice == 1) {
      bodies.erase(vma);
      plain.erase(vma);
    } else {
      const Body* found = bodies.find(vma);
      REQUIRE((found != nullptr ? found->identity : UINT64_MAX) ==
              (plain.contains(vma) ? plain[vma] : UINT64_MAX));
    }
  }
}

TEST_CASE("a replay adds no duplicate, and a blob hides none of its stubs") {
  ReporterInScratch agent;
  const Arrival replay = GENERATE(Arrival::kReplayed, Arrival::kLiveOrAnothersReplay);
  for (const Arrival arrival : {Arrival::kLive, replay, replay}) {
    agent.stub("a", 0x1000, 0x100, arrival);
    agent.stub("b", 0x1120, 0x100, arrival);
    if (arrival == replay) agent.stub("blob", 0x1000, 0x400, arrival);
    agent.stub("C1 temporary CodeBuffer", 0x9000, 0x400, arrival);
    agent.method("m", 0x2000, 0x100);
  }
  const test::SeenDump dump = agent.dump();
  REQUIRE(dump.functions.size() == 4);
  const auto blob = std::find_if(dump.functions.begin(), dump.functions.end(),
                                 [](const auto& function) { return function.name == "blob"; });
  CHECK(blob->vma == 0x1220);
  CHECK(blob->size == 0x1e0);
}

TEST_CASE("an unload that a replay overtook leaves the next owner alone") {
  ReporterInScratch agent;
  const char* const kOld = "old";
  const char* const kNew = "new";
  agent.method(kOld, 0x2000, 0x100);
  agent.method(kNew, 0x2000, 0x80, Arrival::kReplayed);
  CHECK(agent.dump().unloads.size() == 1);
  agent.reporter.report_unload(kOld, 0x2000);
  CHECK(agent.reporter.has_method(kNew, 0x2000, 0x80));
  agent.reporter.report_unload(kNew, 0x2000);
  CHECK(agent.dump().unloads.size() == 2);
}

TEST_CASE("a redefined method ends under another id, or without an event") {
  ReporterInScratch agent;
  const op_method method{"m", "A.java"};
  op_inline_frame frame{0, 1, OP_NO_CALLER};
  const op_inline_range range{0, 0x100, 0};
  op_function function = test::function_at("m", 0x2000, 0x100);
  function.methods = &method;
  function.frames = &frame;
  function.ranges = &range;
  function.method_count = function.frame_count = function.range_count = 1;
  agent.reporter.report_method(&method, function, Arrival::kLive);
  agent.reporter.report_unload("obsolete", 0x2000);
  CHECK(agent.dump().unloads.size() == 1);
  agent.reporter.report_method(&method, function, Arrival::kLive);
  frame.line = 5;
  agent.reporter.report_method(&method, function, Arrival::kLive);
  REQUIRE(agent.dump().names() == "m m m");
  CHECK(agent.dump().functions[2].lines.starts_with("0 A.java:5"));
}

TEST_CASE("a new stub replaces the freed ones below it") {
  ReporterInScratch agent;
  agent.stub("a", 0x1000, 0x100, Arrival::kLive);
  agent.stub("b", 0x1100, 0x100, Arrival::kLive);
  agent.stub("new", 0x1000, 0x400, Arrival::kLive);
  CHECK(agent.dump().functions.at(2).size == 0x400);
}

TEST_CASE("a stub that a replay catches half made is left to its own event") {
  ReporterInScratch agent;
  agent.method("m", 0xffff2000, 0x100);
  agent.stub("half made", 0xffff1000, 0xf000, Arrival::kReplayed);
  CHECK(agent.dump().names() == "m");
  CHECK(agent.dump().unloads.empty());
}
