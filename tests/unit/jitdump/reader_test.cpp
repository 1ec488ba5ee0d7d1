// The reader on dumps that are built by hand.
#include "tests/support/catch.h"
#include "tests/support/dump_builder.h"
#include "tests/support/errors.h"
#include "tools/jitdump/source_map.h"

namespace jitagent::jitdump {
namespace {

using test::DumpBuilder;
using test::error_of;
using test::leb128;
using test::open_dump;

constexpr uint64_t kUnloadTag = 1;
constexpr uint64_t kInlineTag = 2;
constexpr uint64_t kKindTag = 4;
constexpr uint64_t kLossTag = 5;

DumpBuilder started(bool swapped = false) {
  return DumpBuilder(swapped).header();
}

// "name@file:line;..." from the outermost frame in.
std::string stack_at(const Dump& dump, size_t function, uint64_t offset) {
  std::vector<SourceFrame> stack;
  SourceMap(dump, dump.bodies().at(function)).stack_at(offset, stack);
  std::string text;
  for (const SourceFrame& frame : stack) {
    text.append(text.empty() ? "" : ";").append(frame.name).append("@").append(frame.file);
    text.append(":").append(std::to_string(frame.line));
  }
  return text;
}

// Strings "outer", "inner" and "A.java", and a method for each of the first two.
std::string two_methods() {
  return leb128({3, 5}) + "outer" + leb128({5}) + "inner" + leb128({6}) + "A.java" +
         leb128({2, 0, 3, 1, 0});
}

TEST_CASE("all five records are read in either byte order") {
  const bool swapped = GENERATE(false, true);
  DumpBuilder built = started(swapped);
  built.lines(0x1000, {{0x1000, 3, "a.c"}, {0x1002, 4, "\xff"}}).unwinding("frame");
  built.at(100).load("f", 0x1000, "code", 9).record(77, "future");
  built.at(200).move(0x1000, 0x2000, 4, 9).at(300).close();
  const Dump dump = built.open();

  CHECK(dump.header().swapped == swapped);
  CHECK(dump.header().pid == DumpBuilder::kPid);
  CHECK(dump.header().elf_mach == 62);
  CHECK(dump.header().clock == Clock::kMonotonicNs);
  CHECK(dump.contents().close_time == 300);
  CHECK(dump.warnings().empty());
  REQUIRE(dump.bodies().size() == 2);

  const Body& first = dump.bodies()[0];
  const Body& moved = dump.bodies()[1];
  CHECK(first.name == "f");
  CHECK(first.runtime_addr == 0x1000);
  CHECK(first.size == 4);
  CHECK(first.load_time == 100);
  CHECK(first.unload_time == 200);
  CHECK(moved.runtime_addr == 0x2000);
  CHECK(moved.load_time == 200);
  CHECK(moved.unload_time == kNever);
  CHECK(stack_at(dump, 0, 1) == "f@a.c:3");
  CHECK(stack_at(dump, 1, 3) == "f@a.c:4");
  CHECK(as_text(dump.unwinding_of(moved).value().eh_frame) == "frame");

  const Load load = dump.load_of(first);
  CHECK(load.tid == DumpBuilder::kPid + 1);
  CHECK(load.code_index == 9);
  CHECK(as_text(load.code) == "code");
  CHECK(load.code.data() == dump.file().bytes().data() + load.code_file_offset);
}

TEST_CASE("OProfile's format is read in either byte order and word size") {
  DumpBuilder b(GENERATE(false, true));
  const bool narrow = GENERATE(false, true);
  b.raw(b.u32(0x4F74496A) + b.u32(1) + b.u32(40) + std::string(12, '\0') + b.u64(1) +
        (narrow ? "elf32-x" : "elf64-x") + '\0');
  b.at(10).record(0, b.u64(0x1000) + b.u64(0x9000) + b.u32(4) + b.u32(0) + "f" + '\0' + "code..");
  b.record(0, b.u64(0x2000) + b.u64(0) + b.u32(64) + b.u32(0) + "no code" + '\0');
  b.record(3, b.u64(0x9000) + b.u32(1) + b.u32(0) + (narrow ? b.u32(0x1001) : b.u64(0x1001)) +
                  b.u32(5) + "a.c" + '\0');
  b.at(20).record(1, b.u64(0x1000)).record(2, "");
  const Dump dump = b.open();

  CHECK(dump.header().clock == Clock::kWallSeconds);
  CHECK(dump.warnings().empty());
  REQUIRE(dump.bodies().size() == 2);
  CHECK(dump.bodies()[0].runtime_addr == 0x1000);
  CHECK(dump.bodies()[0].unload_time == 20);
  CHECK(as_text(dump.load_of(dump.bodies()[0]).code) == "code");
  CHECK(stack_at(dump, 0, 0) == "f@a.c:0");
  CHECK(stack_at(dump, 0, 3) == "f@a.c:5");
  CHECK(dump.bodies()[1].size == 64);
  CHECK(dump.load_of(dump.bodies()[1]).code.empty());
}

TEST_CASE("what is no dump is refused with a reason") {
  const auto refusal = [](const std::string& bytes) { return error_of([&] { open_dump(bytes); }); };
  CHECK(refusal("") == "jit-7.dump, offset 0x0: the file is empty");
  CHECK(refusal("#!/bin/sh") == "jit-7.dump, offset 0x0: this is not a JIT dump");
  CHECK(refusal("PERFILE2") == "jit-7.dump, offset 0x0: this is a perf recording, not a dump");
  CHECK(refusal(started().bytes().substr(0, 39)) ==
        "jit-7.dump, offset 0x27: the file ends inside its header");
  CHECK(refusal(DumpBuilder().header(0, 0, 2).bytes()) ==
        "jit-7.dump, offset 0x4: the dump has version 2, which is unknown");
  CHECK(refusal(std::string(started().bytes()).replace(8, 4, DumpBuilder().u32(8))) ==
        "jit-7.dump, offset 0x8: the header claims 8 bytes; the minimum is 40, the file has 40");
}

TEST_CASE("a tear keeps what came before it, and is told apart") {
  DumpBuilder b = started().load("f", 0x1000, 4);
  const auto [tail, kind] = GENERATE(table<std::string, Tear::Kind>({
      {"\1\2\3", Tear::Kind::kCut},
      {DumpBuilder().u32(0) + DumpBuilder().u32(UINT32_MAX) + "timestamp", Tear::Kind::kCut},
      {std::string(4096, '\0'), Tear::Kind::kZeroTail},
      {DumpBuilder().u32(0) + DumpBuilder().u32(9) + "timestamp", Tear::Kind::kCorrupt},
  }));
  const size_t whole_size = b.bytes().size();
  const Dump dump = b.raw(tail).open();
  CHECK(dump.bodies().size() == 1);
  CHECK(dump.contents().tear.value().kind == kind);
  CHECK(dump.contents().tear.value().file_offset == whole_size);
  CHECK(dump.warnings().size() == 1);
}

TEST_CASE("a damaged record is skipped and counted") {
  DumpBuilder b = started();
  b.unwinding("of the damaged load").record(0, b.load_fields(0x1000, 4, 0) + "no end");
  b.load("f", 0x3000, 4);
  b.record(0, b.load_fields(0x1000, 400, 0) + "f" + '\0' + "short");
  b.record(0, b.load_fields(UINT64_MAX, 2, 0) + "f" + '\0' + "..");
  b.record(2, b.u64(0x1000) + b.u64(uint64_t{1} << 60));
  b.record(4, b.u64(8) + b.u64(9) + b.u64(0) + "12345678");
  b.lines(0x1000, {}, test::extension_trailer(leb128({kKindTag, 9})));
  const Dump dump = b.move(0x5000, 0x6000, 4, 0).open();

  CHECK(dump.contents().damaged_record_count == 7);
  CHECK(std::string(dump.warnings().at(0).what()) == "jit-7.dump, offset 0xaf: a name has no end");
  REQUIRE(dump.bodies().size() == 1);
  CHECK_FALSE(dump.unwinding_of(dump.bodies()[0]));
}

TEST_CASE("lines find their code by its address") {
  DumpBuilder b = started();
  const std::vector<DumpBuilder::Line> lines = {{0x1000, 1, "f.c"}};
  SECTION("when another thread's records come between") {
    b.lines(0x1000, lines).lines(0x2000, {{0x2000, 2, "g.c"}});
    b.load("f", 0x1000, 4).load("g", 0x2000, 4);
    CHECK(stack_at(b.open(), 0, 0) == "f@f.c:1");
    CHECK(stack_at(b.open(), 1, 0) == "g@g.c:2");
  }
  SECTION("when they follow it") {
    b.load("f", 0x1000, 4).lines(0x1000, lines).load("g", 0x2000, 4);
    CHECK(stack_at(b.open(), 0, 0) == "f@f.c:1");
    CHECK(stack_at(b.open(), 1, 0) == "g@:0");
  }
  SECTION("but not an earlier owner of the address") {
    b.load("old", 0x1000, 4).lines(0x1000, lines).load("f", 0x1000, 4);
    CHECK(stack_at(b.open(), 0, 0) == "old@:0");
    CHECK(stack_at(b.open(), 1, 0) == "f@f.c:1");
    CHECK(stack_at(open_dump(b.bytes().substr(0, b.bytes().size() - 1)), 0, 0) == "old@:0");
  }
}

TEST_CASE("line tables may be unsorted, have holes and be closed early") {
  DumpBuilder b = started();
  b.lines(0x1000, {{0x1008, 2, "f.c"}, {0x1000, 1, "f.c"}, {0x1004, 0, "??"}, {0x10, 9, "x.c"}});
  b.load("f", 0x1000, 16).lines(0x2000, {{0x2000, 1, "g.c"}, {0x2008, 1, "g.c"}});
  const Dump dump = b.load("g", 0x2000, 16).open();
  CHECK(stack_at(dump, 0, 3) == "f@f.c:1");
  CHECK(stack_at(dump, 0, 4) == "f@f.c:0");
  CHECK(stack_at(dump, 0, 15) == "f@f.c:2");
  CHECK(stack_at(dump, 1, 7) == "g@g.c:1");
  CHECK(stack_at(dump, 1, 8) == "g@g.c:0");
}

TEST_CASE("a line entry just before the code covers its start, and a distant one does not") {
  const auto [first_addr, expected] =
      GENERATE(table<uint64_t, std::string>({{0xff0, "f@f.erl:2"}, {0x10, "f@f.erl:0"}}));
  DumpBuilder b = started().lines(0x1000, {{first_addr, 2, "f.erl"}, {0x1008, 3, "f.erl"}});
  CHECK(stack_at(b.load("f", 0x1000, 16).open(), 0, 0) == expected);
}

TEST_CASE("lines that are 64 bytes too high are put back, given evidence") {
  const auto bias = [](uint32_t padding, uint64_t first_offset, size_t code_size) {
    DumpBuilder b = DumpBuilder().header(0, padding);
    b.lines(0x1000, {{0x1000 + first_offset, 1, "a.js"}, {0x1050, 2, "a.js"}},
            std::string(5, '\0'));
    const Dump dump = b.load("f", 0x1000, code_size).open();
    return 0x50 - SourceMap(dump, dump.bodies()[0]).lines().back().begin;
  };
  CHECK(bias(0xDEADBEEF, 0x40, 0x100) == 0x40);
  CHECK(bias(0, 0x40, 0x20) == 0x40);
  CHECK(bias(0xDEADBEEF, 0, 0x100) == 0);
  CHECK(bias(0, 0x40, 0x100) == 0);
}

TEST_CASE("a load may come without its code") {
  DumpBuilder b = started();
  const Dump dump = b.record(0, b.load_fields(0x1000, 400, 0) + "f" + '\0').open();
  CHECK(dump.bodies().at(0).size == 400);
  CHECK(dump.load_of(dump.bodies()[0]).code.empty());
}

TEST_CASE("a function that was written twice is one, and others with its index are not") {
  DumpBuilder b = started().at(10).load("f", 0x1000, "code", 0).load("g", 0x2000, "code", 0);
  b.lines(0x1000, {{0x1000, 1, "f.c"}}).at(10).load("f", 0x1000, "code", 0);
  const Dump dump = b.at(20).load("f", 0x1000, "code", 0).open();
  REQUIRE(dump.bodies().size() == 3);
  CHECK(stack_at(dump, 0, 0) == "f@f.c:1");
  CHECK(stack_at(dump, 2, 0) == "f@:0");
}

TEST_CASE("a move to the same address is none") {
  const Dump dump = started().load("f", 0x1000, 4).move(0x10, 0x10, 90, 0).open();
  REQUIRE(dump.bodies().size() == 1);
  CHECK(dump.bodies()[0].unload_time == kNever);
  CHECK(dump.warnings().empty());
}

TEST_CASE("extensions give unloads, kinds, inline stacks and losses") {
  DumpBuilder b = started(GENERATE(false, true));
  const std::string stacks = two_methods() + leb128({2, 0, 10, 0, 1, 20, 1, 2, 2, 2, 0, 0, 4, 1});
  b.lines(0x1000, {},
          test::extension_trailer(test::extension_block(99, "future") +
                                  test::extension_block(kInlineTag, stacks + "more")));
  b.load("f", 0x1000, 16).extension(0x2000, kKindTag, leb128({1})).load("Interpreter", 0x2000, 4);
  b.at(50).extension(0x1000, kUnloadTag, leb128({0})).extension(0x2000, kUnloadTag, leb128({42}));
  const Dump dump = b.at(60).extension(0, kLossTag, leb128({ENOSPC})).open();

  CHECK(stack_at(dump, 0, 1) == "f@A.java:0");
  CHECK(stack_at(dump, 0, 2) == "f@A.java:10");
  CHECK(stack_at(dump, 0, 7) == "f@A.java:10;inner@:20");
  CHECK(stack_at(dump, 0, 8) == "f@A.java:0");
  CHECK(dump.bodies()[0].unload_time == 50);
  CHECK(dump.bodies()[1].unload_time == kNever);
  CHECK(dump.bodies()[1].kind == CodeKind::kInterpreter);
  CHECK(dump.contents().first_loss.value().time == 60);
  CHECK(dump.warnings().size() == 1);
}

TEST_CASE("extensions of a later version are skipped with a warning") {
  DumpBuilder b = started().lines(0x1000, {{0x1000, 1, "f.c"}}, test::extension_trailer("\xff", 2));
  const Dump dump = b.load("f", 0x1000, 4).open();
  CHECK(stack_at(dump, 0, 0) == "f@f.c:1");
  CHECK(dump.contents().damaged_record_count == 0);
  CHECK(dump.warnings().size() == 1);
}

TEST_CASE("damaged inline stacks cost only themselves") {
  const std::string payload = GENERATE(
      leb128({uint64_t{1} << 40}), leb128({0, 1, 0, 0}), two_methods() + leb128({1, 2, 0, 0, 0}),
      two_methods() + leb128({1, 0, 0, 1, 0}), two_methods() + leb128({1, 0, 0, 0, 1, 0, 4, 1}),
      two_methods() + leb128({1, 0, 0, 0, 1, 8, UINT32_MAX - 4, 0}));
  DumpBuilder b = started();
  b.lines(0x1000, {{0x1000, 1, "f.c"}},
          test::extension_trailer(test::extension_block(kInlineTag, payload)));
  const Dump dump = b.load("f", 0x1000, 4).open();
  CHECK(SourceMap(dump, dump.bodies()[0]).damage());
  CHECK(stack_at(dump, 0, 0) == "f@f.c:1");
}

TEST_CASE("inline stacks may be as deep as the limit") {
  const auto read_chain = [](uint64_t depth) {
    std::string payload = two_methods() + leb128({depth, 0, 0, 0});
    for (uint64_t i = 1; i < depth; ++i) payload += leb128({1, 0, 1});
    payload += leb128({0});
    return read_inline_stacks(ByteReader(as_bytes(payload))).frames.size();
  };
  CHECK(read_chain(kMaxInlineDepth) == kMaxInlineDepth);
  CHECK_THROWS_AS(read_chain(kMaxInlineDepth + 1), Error);
}

}  // namespace
}  // namespace jitagent::jitdump
