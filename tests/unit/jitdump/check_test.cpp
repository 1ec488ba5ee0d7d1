#include "tools/inspect/check.h"

#include "tests/support/catch.h"
#include "tests/support/dump_builder.h"

namespace jitagent::inspect {
namespace {

using test::DumpBuilder;

std::string codes(const DumpBuilder& built) {
  std::string text;
  for (const Finding& finding : check(built.open())) {
    text.append(text.empty() ? "" : " ").append(finding.rule->code);
  }
  return text;
}

DumpBuilder sound() {
  return DumpBuilder().header().load("first", 0x100, 4);
}

std::string codes_for_lines(const std::vector<DumpBuilder::Line>& lines) {
  return codes(sound().lines(0x1000, lines).load("f", 0x1000, 16));
}

TEST_CASE("a sound dump has no finding") {
  CHECK(codes(sound().lines(0, {}).close()).empty());
  CHECK(codes_for_lines({{0xff0, 1, "a"}, {0x1010, 1, "a"}}).empty());
  CHECK(codes_for_lines({{0x1000, 1, "a"}, {0x1010, 1, "a"}}).empty());
}

TEST_CASE("faults of the whole file are found") {
  CHECK(codes(DumpBuilder().header()) == "no_code");
  CHECK(codes(DumpBuilder().header(2).load("f", 0x100, 4)) == "header_flags");
  CHECK(codes(DumpBuilder().header(1).load("f", 0x100, 4)) == "cpu_counter");
  CHECK(codes(sound().raw("cut")) == "torn");
  CHECK(codes(sound().raw(std::string(64, '\0'))) == "zero_tail");
  CHECK(codes(sound().record(0, "short")) == "damaged_record");
  CHECK(codes(sound().move(0x100, 0x200, 4, 0)) == "move_record");
  CHECK(codes(sound().move(0x10, 0x10, 90, 0)) == "move_record");
  CHECK(codes(sound().record(9, "x")) == "unknown_record");
  CHECK(codes(sound().close().load("f", 0x1000, 4)) == "after_close");
  CHECK(codes(sound().extension(0, 5, test::leb128({ENOSPC}))) == "writer_loss");
}

TEST_CASE("faults of loads are found") {
  const DumpBuilder b;
  const std::string name = std::string("f") + '\0';
  const std::string fields = b.load_fields(0x1000, 4, 1);
  CHECK(codes(sound().at(1'700'000'000'000'000'000).load("f", 0x1000, 4)) == "wall_clock");
  CHECK(codes(sound().load("f", 0x1000, "code", 0)) == "code_index_reused");
  CHECK(codes(sound().record(0, fields + name)) == "code_missing");
  CHECK(codes(sound().record(0, fields + name + "code..")) == "code_padded");
  CHECK(codes(sound().record(0, b.u32(8) + fields.substr(4) + name + "code")) == "foreign_pid");
  CHECK(codes(sound().record(0, std::string(fields).replace(8, 8, b.u64(0)) + name + "code")) ==
        "vma_differs");
  CHECK(codes(sound().extension(0x1000, 2, "\7").load("f", 0x1000, 4)) == "inline_stacks_damaged");
}

TEST_CASE("faults of lines are found") {
  CHECK(codes_for_lines({{0x1010, 1, "a"}, {0x1000, 2, "a"}}) == "lines_unsorted");
  CHECK(codes_for_lines({{0x1000, 1, "a"}, {0x1008, 2, "a"}}) == "lines_unclosed");
  CHECK(codes_for_lines({{0x1000, 1, "a"}, {0x1010, 1, "\xff"}}) == "file_abbreviated");
  CHECK(codes_for_lines({{0, 1, "a"}, {0x10, 1, "a"}}) == "lines_outside_code");
  CHECK(codes_for_lines({{0x1040, 1, "a"}, {0x1050, 1, "a"}}) == "lines_shifted");

  const DumpBuilder late = sound().lines(0x100, {{0x100, 1, "a"}});
  CHECK(codes(late) == "lines_misplaced");
  CHECK(codes(DumpBuilder(late).load("g", 0x1000, 4)) == "lines_misplaced");
  CHECK(codes(DumpBuilder(late).lines(0, {}).load("f", 0x100, 4)) == "lines_misplaced");
}

TEST_CASE("a mapped unwinding table needs room") {
  const auto with_table = [](DumpBuilder b, uint64_t mapped_size) {
    return b.unwinding("table", mapped_size).load("f", 0x1000, 13);
  };
  CHECK(codes(with_table(sound(), 32).load("next", 0x102f, 4)) == "unwinding_overlap");
  CHECK(codes(with_table(sound().load("next", 0x102f, 4), 32)) == "unwinding_overlap");
  CHECK(codes(with_table(sound(), 32).load("next", 0x1030, 4)).empty());
  CHECK(codes(with_table(sound(), 0).load("next", 0x100d, 4)).empty());
  CHECK(codes(with_table(sound(), 32).load("reuse", 0x1008, 8).load("next", 0x1010, 4)).empty());
}

TEST_CASE("findings are counted, and problems come first") {
  const std::vector<Finding> findings =
      check(sound().record(9, "x").record(9, "x").load("f", 0x1000, "code", 0).open());
  REQUIRE(findings.size() == 2);
  CHECK(has_problems(findings));
  CHECK(findings[0].first_detail == "'f' has the code_index 0 of 'first'");
  CHECK(findings[1].count == 2);
  CHECK(findings[1].first_offset == sound().bytes().size());
  CHECK_FALSE(has_problems({findings[1]}));
}

}  // namespace
}  // namespace jitagent::inspect
