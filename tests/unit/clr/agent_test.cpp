// The agent between a fake runtime and a real dump.

#include <sys/stat.h>

#include <chrono>
#include <thread>

#include "agent/clr/profiler.h"
#include "agent/clr/reporter.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"
#include "tests/unit/clr/assembly_bytes.h"
#include "tests/unit/clr/fake_runtime.h"
#include "tools/jitdump/source_map.h"

namespace jitagent::clr::test {
namespace {

using Strings = std::vector<std::string>;

constexpr ModuleId kApp{0x100};
constexpr ModuleId kPlugin{0x200};
constexpr FunctionId kRun{0x1000};
constexpr FunctionId kOther{0x2000};
constexpr ReJitId kOriginal = ReJitId::kOriginal;
constexpr Token kJobType = make_token(Table::kTypeDef, 1);
constexpr Token kRunToken = make_token(Table::kMethodDef, 1);
constexpr Token kOtherToken = make_token(Table::kMethodDef, 2);
constexpr char kPdbId[] = "0123456789abcdefWXYZ";

// A process with the methods Job.Run and Job.Other, which have no code yet.
struct Process {
  Process() {
    fake.modules[kApp] = {nullptr, "App.dll", kModuleDynamic};
    fake.modules[kPlugin] = {nullptr, "Plugin.dll", kModuleDynamic | kModuleCollectible};
    fake.members[kJobType] = {u"Job"};
    fake.members[kRunToken] = {u"Run", kJobType, raw({0, 0, 0x01})};
    fake.members[kOtherToken] = {u"Other", kJobType, raw({0, 0, 0x01})};
    fake.functions[kRun].info = {kApp, kRunToken, {}, {}};
    fake.functions[kOther].info = {kApp, kOtherToken, {}, {}};
    options.dir = scratch.path();
  }
  ~Process() {
    reporter.reset();
    recorder.stop();
  }

  Reporter& agent() {
    if (!reporter) {
      REQUIRE(recorder.start(options));
      reporter.emplace(Runtime::connect(fake.unknown()).value(), recorder, options);
    }
    return *reporter;
  }

  CodeExtent code(size_t offset, size_t size) const {
    return {reinterpret_cast<uintptr_t>(heap.data()) + offset, size};
  }

  void add_version(FunctionId id, FakeVersion version, ReJitId rejit = kOriginal) {
    const std::lock_guard lock(fake.mutex);
    auto& versions = fake.functions[id].versions[rejit];
    // The real order: the first, then the others from newest to oldest.
    versions.insert(versions.begin() + (versions.empty() ? 0 : 1), std::move(version));
  }

  void compile(FunctionId id, FakeVersion version, ReJitId rejit = kOriginal) {
    add_version(id, std::move(version), rejit);
    agent().compiled(id, rejit);
  }

  jitdump::Dump read_dump() const {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch.path())) {
      if (entry.path().extension() == ".dump") return jitdump::Dump(InputFile::open(entry.path()));
    }
    throw std::runtime_error("there is no dump");
  }

  // Each function as "NAME OFFSET+SIZE", then its lines, then whether it is gone.
  Strings dumped() const {
    const jitdump::Dump dump = read_dump();
    Strings functions;
    for (const jitdump::Body& function : dump.bodies()) {
      std::string text = std::string(function.name) + ' ' +
                         std::to_string(function.runtime_addr - code(0, 0).start) + '+' +
                         std::to_string(function.size);
      const jitdump::SourceMap source(dump, function);
      for (const jitdump::LineRange& line : source.lines()) {
        text += ' ' + std::string(line.file) + ':' + std::to_string(line.line) + '@' +
                std::to_string(line.begin);
      }
      functions.push_back(text + (function.unload_time == jitdump::kNever ? "" : " gone"));
    }
    return functions;
  }

  std::string name_of(FunctionId id, decltype(describe_function)* describe = describe_function) {
    const Runtime runtime = Runtime::connect(fake.unknown()).value();
    Modules modules(runtime, false);
    return describe(runtime, modules, id).name;
  }

  std::string name_with_signature(const std::string& signature) {
    fake.members[kRunToken].signature = signature;
    return name_of(kRun);
  }

  ClassId add_class(std::u16string name, std::vector<ClassId> arguments = {}, Token enclosing = 0,
                    ModuleId module = kApp) {
    const Token token = make_token(Table::kTypeDef, fake.classes.size() + 2);
    fake.members[token] = {std::move(name), enclosing};
    fake.classes[ClassId{token}] = {module, token, std::move(arguments)};
    return ClassId{token};
  }

  // Makes kApp a file, and returns a PDB for it: IL 0 is on line 10, and IL 6 on line 12.
  std::string load_app_from_disk(const std::string& pdb_id = kPdbId) {
    MetadataBuilder assembly;
    assembly.add_type("Disk", "Job");
    assembly.add_method("Run", raw({0, 0, 0x08}));
    image = pe_image(PeImage::Layout::kFlat, assembly.build(), kPdbId, "C:\\obj\\Built.pdb");
    fake.modules[kApp] = {bytes_of(image).data(), scratch / "App.dll",
                          kModuleOnDisk | kModuleFlatLayout};
    MetadataBuilder pdb;
    pdb.add_document("src", "A.cs");
    pdb.add_sequence_points(1, raw({0, /**/ 0, 0, 5, 10, 1, /**/ 6, 0, 5, 4, 0}));
    return pdb.build(pdb_id);
  }

  jitagent::test::ScratchDir scratch;
  std::string heap = std::string(4096, '\x90');
  std::string image;
  FakeRuntime fake;
  agent::Options options;
  agent::Recorder recorder;
  std::optional<Reporter> reporter;
};

TEST_CASE_METHOD(Process, "every extent of every version is written once, with its bytes") {
  heap.replace(900, 4, "cold");
  compile(kRun, {{code(0, 32), code(900, 4)}});
  compile(kRun, {{code(100, 8)}});
  compile(kRun, {{code(200, 16), code(950, 2), code(960, 3)}});
  agent().compiled(kRun, kOriginal);
  CHECK(dumped() == Strings{"void Job.Run() 0+32", "void Job.Run() 900+4", "void Job.Run() 100+8",
                            "void Job.Run() 200+16", "void Job.Run() 950+2",
                            "void Job.Run() 960+3"});
  const jitdump::Dump dump = read_dump();
  CHECK(as_text(dump.load_of(dump.bodies()[1]).code) == "cold");
  CHECK(fake.open_importers == 0);
}

TEST_CASE_METHOD(Process, "a ReJIT id has its own code") {
  fake.version = GENERATE(4, 9);
  compile(kRun, {{code(0, 32)}});
  compile(kRun, {{code(100, 8), code(900, 4)}}, ReJitId{7});
  CHECK(dumped() == Strings{"void Job.Run() 0+32", "void Job.Run() 100+8", "void Job.Run() 900+4"});
}

TEST_CASE_METHOD(Process, "an old runtime gives first versions, and is asked nothing it lacks") {
  fake.version = GENERATE(4, 8);
  CHECK(Runtime::connect(fake.unknown())->subscribe() == kOk);
  CHECK(fake.high_events == (fake.version == 4 ? 0 : kHighMonitorDynamicFunctionUnloads));
  compile(kRun, {{code(0, 32)}});
  compile(kRun, {{code(100, 8)}});
  CHECK(dumped() == Strings{"void Job.Run() 0+32"});
}

TEST_CASE_METHOD(Process, "a list that grows between the count and the fill is read whole") {
  fake.overflow = GENERATE(Overflow::kFails, Overflow::kGivesFullCount, Overflow::kGivesCapacity);
  const std::string growing =
      GENERATE("GetCodeInfo3", "GetCodeInfo4", "GetNativeCodeStartAddresses");
  const size_t added = GENERATE(1, 2, 40);
  fake.version = growing == "GetCodeInfo3" ? 4 : 9;
  fake.before_call = [&](const std::string& call) {
    if (call != growing || fake.calls[call] != 2) return;
    for (size_t i = 1; i <= added; ++i) {
      if (call == "GetNativeCodeStartAddresses") {
        add_version(kRun, {{code(i * 16, 8)}});
      } else {
        fake.functions[kRun].versions[kOriginal][0].extents.push_back(code(i * 16, 8));
      }
    }
  };
  compile(kRun, {{code(0, 8)}});
  CHECK(dumped().size() == 1 + added);
}

TEST_CASE_METHOD(Process, "a list that never stops growing is given up") {
  fake.version = 4;
  fake.before_call = [&](const std::string&) {
    auto& extents = fake.functions[kRun].versions[kOriginal][0].extents;
    extents.resize(extents.size() * 3, code(0, 1));
  };
  compile(kRun, {{code(0, 1)}});
  CHECK(dumped().empty());
}

TEST_CASE_METHOD(Process, "a failing call costs only what it would have told") {
  using Case = std::pair<std::string, Strings>;
  const Case row =
      GENERATE(Case{"GetNativeCodeStartAddresses", {"void Job.Run() 0+32"}},
               Case{"GetCodeInfo4", {}}, Case{"GetFunctionInfo2", {"function!0x1000 0+32"}},
               Case{"GetModuleInfo2", {"void Job.Run() 0+32"}},
               Case{"GetModuleMetaData", {"App.dll!0x06000001 0+32"}},
               Case{"GetMethodProps", {"App.dll!0x06000001 0+32"}},
               Case{"GetTypeDefProps", {"void ?.Run() 0+32"}});
  fake.failing = {row.first};
  compile(kRun, {{code(0, 32)}});
  CHECK(dumped() == row.second);

  fake.failing.clear();
  compile(kRun, {{code(100, 8)}});
  CHECK(dumped().size() == 2);
  CHECK(dumped().back() == "void Job.Run() 100+8");
  CHECK(fake.open_importers == 0);
}

TEST_CASE_METHOD(Process, "threads that find the same versions write each once") {
  for (size_t i = 0; i < 200; ++i) add_version(kRun, {{code(i * 16, 8)}});
  Reporter& shared = agent();
  std::vector<std::jthread> threads(4);
  for (auto& thread : threads) thread = std::jthread([&] { shared.compiled(kRun, kOriginal); });
  threads.clear();
  CHECK(dumped().size() == 200);
}

TEST_CASE_METHOD(Process,
                 "precompiled code is written once it has an address, from when it was found") {
  agent().found_precompiled(kRun);
  const uint64_t found_ns = agent::monotonic_ns();
  CHECK(dumped().empty());

  SECTION("by the next callback") {
    agent().finish();  // so that the thread cannot do it
    add_version(kRun, {{code(0, 32)}});
    agent().found_precompiled(kOther);
  }
  SECTION("at shutdown") {
    add_version(kRun, {{code(0, 32)}});
    agent().finish();
  }
  SECTION("or by the agent's thread, even if the next callback came too soon") {
    agent().found_precompiled(kOther);
    add_version(kRun, {{code(0, 32)}});
    for (int i = 0; i < 3000 && dumped().empty(); ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  REQUIRE(dumped() == Strings{"void Job.Run() 0+32"});
  CHECK(read_dump().bodies()[0].load_time <= found_ns);
}

TEST_CASE_METHOD(Process, "an id that may be unloaded is not kept past its callback") {
  fake.functions[kRun].info.module = kPlugin;
  agent().found_precompiled(kRun);
  agent().unloading(kPlugin);
  fake.functions.erase(kRun);
  agent().finish();
  CHECK(fake.calls["GetNativeCodeStartAddresses"] == 0);
}

TEST_CASE_METHOD(Process, "a dynamic method's id and address are reused after its unload") {
  for (const char16_t* name : {u"First", u"IL_STUB_Second"}) {
    agent().unloading(kRun);
    fake.functions[kRun] = {{kApp, 0, {}, {}}, {}, name, raw({0, 0, 0x08})};
    add_version(kRun, {{code(0, 32)}});
    agent().compiled_dynamic(kRun);
  }
  CHECK(dumped() ==
        Strings{"int DynamicClass.First() 0+32 gone", "int DynamicClass.IL_STUB_Second() 0+32"});
  CHECK(read_dump().bodies()[1].kind == jitdump::CodeKind::kStub);
}

TEST_CASE_METHOD(Process,
                 "a module takes along its methods, and those instantiated over its types") {
  constexpr FunctionId kGeneric{0x3000};
  constexpr ClassId kArray{0x77};
  fake.arrays[kArray] = {add_class(u"Item", {}, 0, kPlugin), 1};
  fake.functions[kGeneric].info = {kApp, kOtherToken, {}, {kArray}};
  fake.functions[kRun].info.module = kPlugin;
  compile(kRun, {{code(0, 8), code(900, 4)}});
  compile(kGeneric, {{code(100, 8)}});
  compile(kOther, {{code(200, 8)}});
  agent().unloading(kPlugin);

  // The same ids and addresses come back as something else.
  fake.modules[kPlugin].path = "Next.dll";
  fake.failing = {"GetMethodProps"};
  fake.functions[kRun].versions[kOriginal] = {};
  compile(kRun, {{code(0, 8)}});
  CHECK(dumped() == Strings{"void Job.Run() 0+8 gone", "void Job.Run() 900+4 gone",
                            "void Job.Other<Item[]>() 100+8 gone", "void Job.Other() 200+8",
                            "Next.dll!0x06000001 0+8"});
}

TEST_CASE_METHOD(Process, "an id and address that come back without an unload get the new name") {
  compile(kRun, {{code(0, 8)}});
  fake.functions[kRun].info.token = kOtherToken;
  agent().compiled(kRun, kOriginal);
  CHECK(dumped() == Strings{"void Job.Run() 0+8", "void Job.Other() 0+8"});
}

TEST_CASE_METHOD(Process, "lines come from a matching PDB, and run on into the cold extent") {
  fake.version = GENERATE(4, 9);
  const std::string path = scratch / GENERATE("Built.pdb", "App.pdb");
  jitagent::test::write_file(path, load_app_from_disk());
  const std::vector<IlMapEntry> il_map = {{0, 0, 8}, {6, 8, 36}};
  compile(kRun, {{code(0, 32), code(900, 4)}, il_map});
  compile(kRun, {{code(100, 36)}, il_map}, ReJitId{1});
  CHECK(dumped() == Strings{"int Disk.Job.Run() 0+32 /src/A.cs:10@0 /src/A.cs:12@8",
                            "int Disk.Job.Run() 900+4 /src/A.cs:12@0",
                            "int Disk.Job.Run() 100+36"});
  CHECK(fake.calls["GetModuleMetaData"] == 0);
}

TEST_CASE_METHOD(Process, "a PDB that cannot be used costs only the lines") {
  const std::string path = scratch / "App.pdb";
  const std::string pdb = load_app_from_disk();
  const auto write = [&](const std::string& bytes) { jitagent::test::write_file(path, bytes); };
  // clang-format off
  SECTION("missing") {}
  SECTION("stale") { write(load_app_from_disk("0123456789abcdefWXY?")); }
  SECTION("empty") { write(""); }
  SECTION("cut") { write(pdb.substr(0, pdb.size() - 1)); }
  SECTION("in the Windows format") { write("Microsoft C/C++ MSF 7.00\r\n"); }
  SECTION("a FIFO") { REQUIRE(mkfifo(path.c_str(), 0600) == 0); }
  SECTION("huge") { write(pdb); std::filesystem::resize_file(path, uint64_t{1} << 32); }
  SECTION("turned off") { write(pdb); options.lines = false; }
  SECTION("without an IL map") { write(pdb); fake.failing = {"GetILToNativeMapping3"}; }
  // clang-format on
  compile(kRun, {{code(0, 32)}, {{0, 0, 32}}});
  CHECK(dumped() == Strings{"int Disk.Job.Run() 0+32"});
}

TEST_CASE_METHOD(Process, "no IL map is asked for where another module's unload could free it") {
  jitagent::test::write_file(scratch / "App.pdb", load_app_from_disk());
  size_t offset = 0;
  const auto asks_for_map = [&](ClassId argument) {
    offset += 32;
    const FunctionId id{0x3000 + offset};
    fake.functions[id].info = {kApp, kRunToken, {}, {argument}};
    fake.calls.clear();
    compile(id, {{code(offset, 32)}, {{0, 0, 32}}});
    return fake.calls["GetILToNativeMapping3"] != 0;
  };
  const ClassId own = add_class(u"Own");
  constexpr ClassId kWithheld{};
  agent().loaded(kApp);
  CHECK(asks_for_map(kWithheld));
  agent().loaded(kPlugin);
  CHECK(asks_for_map(own));

  SECTION("a plugin's type") {
    CHECK_FALSE(asks_for_map(add_class(u"List`1", {add_class(u"Item", {}, 0, kPlugin)})));
  }
  SECTION("a type that may be a plugin's") {
    CHECK_FALSE(asks_for_map(kWithheld));
  }
  CHECK_FALSE(asks_for_map(own));
  CHECK(dumped().size() == 4);
}

TEST_CASE_METHOD(Process, "a plugin's generic method has lines over the plugin's own types") {
  jitagent::test::write_file(scratch / "App.pdb", load_app_from_disk());
  fake.modules[kApp].flags |= kModuleCollectible;
  agent().loaded(kApp);
  fake.functions[kRun].info.type_arguments = {add_class(u"Item")};
  compile(kRun, {{code(0, 32)}, {{0, 0, 32}}});
  CHECK(dumped() == Strings{"int Disk.Job.Run<Item>() 0+32 /src/A.cs:10@0"});
}

TEST_CASE_METHOD(Process, "a method that was added after loading is named by the runtime") {
  load_app_from_disk();
  CHECK(name_of(kOther) == "void Disk.Job.Other()");
}

TEST_CASE_METHOD(Process, "type arguments go to the nested type that declares them") {
  const ClassId number = add_class(u"System.Int32");
  const ClassId list = add_class(u"List`1", {add_class(u"Größe\U0001F600")});
  const Token outer = fake.classes[add_class(u"Shop.Cart`1")].token;
  const Token middle = fake.classes[add_class(u"Plain", {}, outer)].token;
  const ClassId owner = add_class(u"Line`1", {number, list}, middle);
  fake.members[kRunToken].parent = fake.classes[owner].token;
  fake.functions[kRun].info = {kApp, kRunToken, owner, {add_class(u"System.Decimal")}};
  CHECK(name_with_signature(raw({0x30, 1, 2, 0x13, 1, 0x1E, 0, 0x1D, 0x13, 0})) ==
        "List<Größe😀> Shop.Cart<int>.Plain.Line<List<Größe😀>>.Run<decimal>(decimal, int[])");
}

TEST_CASE_METHOD(Process, "shared code whose class the runtime withholds shows its parameters") {
  MetadataBuilder assembly;
  assembly.add_type("", "Map`2");
  assembly.add_method("Get", raw({0x20, 1, 0x13, 1, 0x13, 0}));
  constexpr int kOwnerIsType = 1 << 1;
  for (const auto& [owner, name] :
       {std::pair{kOwnerIsType, "TKey"}, {kOwnerIsType, "TValue"}, {3, "TOther"}}) {
    assembly.add_row(Table::kGenericParam, little(0, 4) + little(owner, 2) + assembly.text(name));
  }
  image = pe_image(PeImage::Layout::kMapped, assembly.build(), kPdbId, "");
  fake.modules[kApp] = {bytes_of(image).data(), "App.dll", 0};
  CHECK(name_of(kRun) == "TValue Map<TKey, TValue>.Get(TKey)");
}

TEST_CASE_METHOD(Process, "parameter types read as C#") {
  fake.members[make_token(Table::kTypeRef, 1)] = {u"Lib.Map`2", 0x23000001};
  fake.members[make_token(Table::kTypeRef, 2)] = {u"Keys", make_token(Table::kTypeRef, 1)};
  using Case = std::pair<std::string, std::string>;
  const Case row = GENERATE(
      Case{raw({0x10, 0x0F, 0x05}), "ref byte*"},
      Case{raw({0x1D, 0x14, 0x08, 2, 1, 5, 2, 0, 0}), "int[][,]"},
      Case{raw({0x15, 0x12, 2 << 2 | 1, 2, 0x0E, 0x19}), "Lib.Map<string, nuint>.Keys"},
      Case{raw({0x1F, 1 << 2 | 1, 0x11, 1 << 2}), "Job"},
      Case{raw({0x1B, 0, 1, 0x01, 0x0C}), "delegate*<float, void>"}, Case{raw({0x13, 5}), "?"});
  CHECK(name_with_signature(raw({0, 2, 0x01}) + row.first + raw({0x02})) ==
        "void Job.Run(" + row.second + ", bool)");
}

TEST_CASE_METHOD(Process, "a class id is followed only in a signature that the runtime made") {
  const auto id = [](ClassId value) { return little(static_cast<uintptr_t>(value), sizeof value); };
  CHECK(name_with_signature(raw({0, 1, 0x01, 0x21}) + id(ClassId{0xBAD})) == "void Job.Run(?)");

  fake.functions[kRun].dynamic_name = u"Lambda";
  fake.functions[kRun].dynamic_signature = raw({0, 1, 0x21}) + id(add_class(u"Result")) +
                                           raw({0x22, 1}) + id(ClassId{0xBAD}) + raw({0x15, 0x21}) +
                                           id(add_class(u"List`1")) + raw({1, 0x08});
  CHECK(name_of(kRun, describe_dynamic_function) == "Result DynamicClass.Lambda(List<int>)");
}

TEST_CASE_METHOD(Process, "damaged or monstrous types give short names") {
  CHECK(name_with_signature("") == "? Job.Run()");
  CHECK(name_with_signature(raw({0, 0xDF, 0xFF, 0xFF, 0xFF, 0x01, 0x08})) ==
        "void Job.Run(int, ?)");
  CHECK(name_with_signature(raw({0, 0}) + std::string(100000, 0x1D)).size() < 100);

  fake.members[kJobType].parent = kJobType;
  CHECK(name_with_signature(raw({0, 0, 0x01})).size() < 200);

  ClassId doubling = add_class(u"Größe");
  for (int i = 0; i < 60; ++i) doubling = add_class(u"Pair`2", {doubling, doubling});
  fake.functions[kRun].info.type_arguments = {doubling};
  CHECK(name_of(kRun).size() <= 4096);
}

// The library holds one profiler for the life of the process, so this is a single story.
TEST_CASE_METHOD(Process, "the runtime's calls reach the dump through the exported function") {
  void* factory = nullptr;
  void* profiler = nullptr;
  CHECK(DllGetClassObject(&kUnknownIid, &kClassFactoryIid, &factory) == kClassNotAvailable);
  REQUIRE(DllGetClassObject(&kProfilerId, &kClassFactoryIid, &factory) == kOk);
  const auto create = table_of<ClassFactoryTable>(factory).CreateInstance;
  CHECK(create(factory, nullptr, &kInfo4Iid, &profiler) == kNoInterface);
  REQUIRE(create(factory, nullptr, &kCallbackIids[1], &profiler) == kOk);
  const auto& callbacks = table_of<CallbackTable>(profiler);

  setenv("JITAGENT_OPTIONS", ("dir=" + scratch.path()).c_str(), 1);
  fake.version = 3;
  CHECK(callbacks.Initialize(profiler, fake.unknown()) == kCancelActivation);
  fake.version = 9;
  REQUIRE(callbacks.Initialize(profiler, fake.unknown()) == kOk);
  CHECK(callbacks.Initialize(profiler, fake.unknown()) == kCancelActivation);
  unsetenv("JITAGENT_OPTIONS");
  CHECK(fake.events == 0x20024);

  Bool should_inline = 0;
  callbacks.JITInlining(profiler, kRun, kOther, &should_inline);
  CHECK(should_inline == 1);

  callbacks.ModuleLoadFinished(profiler, kPlugin, kFail);
  CHECK(fake.calls["GetModuleInfo2"] == 0);
  callbacks.ModuleLoadFinished(profiler, kPlugin, kOk);
  CHECK(fake.calls["GetModuleInfo2"] != 0);

  add_version(kRun, {{code(0, 32)}});
  add_version(kRun, {{code(100, 8)}}, ReJitId{3});
  add_version(kOther, {{code(200, 8)}});
  callbacks.JITCompilationFinished(profiler, kOther, kFail, 1);
  fake.before_call = [](const std::string&) { errno = EIO; };
  errno = EAGAIN;
  callbacks.JITCompilationFinished(profiler, kRun, kOk, 1);
  CHECK(errno == EAGAIN);
  callbacks.ReJITCompilationFinished(profiler, kRun, ReJitId{3}, kOk, 1);
  callbacks.Shutdown(profiler);

  fake.calls.clear();
  callbacks.JITCompilationFinished(profiler, kOther, kOk, 1);
  CHECK(fake.calls.empty());
  CHECK(dumped() == Strings{"void Job.Run() 0+32", "void Job.Run() 100+8"});
  CHECK(read_dump().contents().close_time);
}

}  // namespace
}  // namespace jitagent::clr::test
