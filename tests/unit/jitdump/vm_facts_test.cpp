// What a dump says of its VM: in the fixture, and when it is damaged.
#include "tests/support/catch.h"
#include "tests/support/dump_builder.h"
#include "tools/inspect/check.h"
#include "tools/jitdump/method_table.h"

namespace jitagent::jitdump {
namespace {

Dump open_vm_facts() {
  return Dump(InputFile::open(JITAGENT_FIXTURES "/dumps/perf-1-vm-facts.dump"));
}

TEST_CASE("the fixture tells of its VM, interpreter, threads and tiers") {
  const Dump dump = open_vm_facts();
  const Contents& contents = dump.contents();
  CHECK(dump.warnings().empty());
  CHECK(contents.vm.value().kind == Vm::Kind::kHotSpot);
  CHECK(contents.vm.value().name == "Some VM");
  CHECK(contents.vm.value().complete_since == dump.header().timestamp);
  CHECK(contents.thread_names.at(0).tid == 4242);
  CHECK(contents.thread_names.at(0).name == "http-nio-127.0.0.1-8080-exec-1");

  using Role = InterpreterLayout::Role;
  constexpr uint64_t kBase = 0x7f0000000000;
  const InterpreterLayout& layout = contents.interpreter.value();
  CHECK(layout.method_slot == -24);
  CHECK(layout.position_slot == -64);
  CHECK(layout.position_register == 13);
  CHECK(layout.return_barrier == kBase + 0x100);
  CHECK(layout.role_at(kBase + 15) == Role::kReturnEntry);
  CHECK(layout.role_at(kBase + 16) == Role::kMethodEntry);
  CHECK(layout.role_at(kBase + 32) == Role::kBytecodes);
  CHECK(layout.role_at(kBase + 63) == Role::kFrameless);

  REQUIRE(dump.bodies().size() == 2);
  CHECK(dump.bodies()[1].moved);
  CHECK(dump.bodies()[1].tier.name == "C1 level 3");
  CHECK(dump.bodies()[1].tier.grade == Tier::Grade::kBaseline);
}

TEST_CASE("an interpreted method is found by its id and the time, and its line by the position") {
  const Dump dump = open_vm_facts();
  const MethodTable table(dump);
  const uint64_t start = dump.header().timestamp;
  CHECK(table.find(0x5000, start - 1) == nullptr);
  CHECK(table.find(0x5001, kNever) == nullptr);
  REQUIRE(table.methods().size() == 3);
  const InterpretedMethod& first = table.methods()[0];
  const InterpretedMethod& later = table.methods()[1];
  CHECK(later.name == "void Later.run()");
  CHECK(table.find(0x5000, later.load_time - 1) == &first);
  CHECK(table.find(0x5000, later.load_time) == &later);
  CHECK(table.find(0x5100, kNever) == &table.methods()[2]);
  CHECK(table.methods()[2].is_native);

  CHECK((table.frame_at(first, 0x6001) == SourceFrame{"void Outer.run()", "Outer.kt", 0}));
  CHECK((table.frame_at(first, 0x6003) == SourceFrame{"void Outer.run()", "Outer.kt", 10}));
  CHECK((table.frame_at(first, 0x6004) == SourceFrame{"void Outer.run()", "Library.kt", 1500}));
  CHECK((table.frame_at(first, 0x6013) == SourceFrame{"void Outer.run()", "Outer.kt", 12}));
  CHECK_FALSE(first.holds(0x6014));
  CHECK_FALSE(first.holds(0x5fff));
}

TEST_CASE("after a damaged record of methods no id is trusted") {
  constexpr uint64_t kMethodsTag = 10;
  const std::string one =
      test::leb128({0, 1, 0x5000, 0x6000, 4, 0, 1}) + "f" + test::leb128({0, 0});
  test::DumpBuilder built = test::DumpBuilder().header().load("code", 0x1000, 4);
  built.at(10).extension(0, kMethodsTag, one).at(20).extension(0, kMethodsTag, one.substr(0, 9));
  const Dump dump = built.open();
  const MethodTable table(dump);
  CHECK(table.find(0x5000, 19) != nullptr);
  CHECK(table.find(0x5000, 20) == nullptr);
  CHECK(inspect::check(dump).at(0).rule->code == "methods_damaged");
}

}  // namespace
}  // namespace jitagent::jitdump
