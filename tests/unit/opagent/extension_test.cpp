// The calls that libopagent adds to OProfile's: whole functions, tables, moves and facts of a VM.

#include "tests/support/catch.h"
#include "tests/unit/opagent/harness.h"

using namespace jitagent::test;
using namespace std::string_literals;

TEST_CASE("op_write_function writes one batch, which late lines keep whole") {
  const TestAgent agent;
  const op_method methods[] = {{"f", "a.c"}, {"in", "a.c"}, {"proxy", nullptr}};
  op_inline_frame frames[] = {{0, 10, OP_NO_CALLER}, {1, 20, 0}, {2, 0, 0}};
  op_inline_range ranges[] = {{0, 8, 0}, {8, 16, 1}, {24, 32, 2}};
  op_unwind_table table{};
  table.size = sizeof table;
  table.data = "frame+header";
  table.data_size = 12;
  table.header_size = 6;
  op_function function = function_at("f", 0x1000, kSize);
  function.code = kCode;
  function.methods = methods;
  function.frames = frames;
  function.ranges = ranges;
  function.method_count = function.frame_count = function.range_count = 3;
  function.unwind = &table;

  SECTION("as documented") {
    REQUIRE(op_write_function(agent, &function) == 0);
    const std::string trailer =
        "JITAGENT\1\2\x2b"
        "\4\1f\3a.c\2in\5proxy"
        "\3\0\2\2\2\3\0"
        "\3\0\x0a\0\1\x14\1\2\0\2"
        "\3\0\x08\0\0\x08\1\x08\x08\2"s;
    SeenFunction seen = agent.dump().functions.at(0);
    CHECK(seen.lines == "0 a.c:10, 8 a.c:20, 16 ??:0, 24 a.c:10, 32 a.c:10");
    CHECK(seen.trailer == trailer);
    CHECK(seen.unwind_table == "frame+header");

    REQUIRE(send_lines(agent, kCode, {{0x1030, 30, "b.c"}}) == 0);
    REQUIRE(op_write_native_code(agent, "g", 0x2000, kCode, kSize) == 0);
    const SeenDump dump = agent.dump();
    REQUIRE(dump.names() == "f g");
    CHECK(dump.functions[0].lines.ends_with("24 a.c:10, 32 ??:0, 48 b.c:30, 64 b.c:30"));
    CHECK(dump.functions[0].trailer == trailer);
    CHECK(dump.functions[0].unwind_table == "frame+header");
    CHECK(dump.functions[1].unwind_table.empty());
  }
  SECTION("unless it breaks a rule") {
    const int broken = GENERATE(range(0, 7));
    if (broken == 0) frames[1].caller = 1;
    if (broken == 1) frames[1].method = 3;
    if (broken == 2) ranges[1].begin = 7;
    if (broken == 3) ranges[2].end = kSize + 1;
    if (broken == 4) ranges[2].frame = 3;
    if (broken == 5) table.header_size = 0;
    if (broken == 6) function.size = 0;
    CHECK(outcome(op_write_function(agent, &function)) == EINVAL);
    CHECK(agent.dump().functions.empty());
  }
}

TEST_CASE("a table's shadow stays with its function") {
  const TestAgent agent;
  op_unwind_table table = {sizeof table, "frame+header", 12, 6, 0, 0x500};
  op_function function = function_at("f", 0x1000, 13);
  function.code = kCode;
  function.unwind = &table;
  REQUIRE(op_write_function(agent, &function) == 0);
  std::string path = agent.path();

  SECTION("as written") {}
  SECTION("after late lines") {
    REQUIRE(send_lines(agent, kCode, {{0x1000, 3, "a.c"}}) == 0);
  }
  SECTION("in a forked child") {
    const std::string note = agent.directory() / "child";
    REQUIRE(in_child([&] { return write_file(note, dump_path(agent)), 0; }) == 0);
    path = read_file(note);
  }
  const SeenDump dump = read_dump(path);
  REQUIRE(dump.names() == "f");
  CHECK(dump.functions[0].size == 13);
  CHECK(dump.functions[0].shadow_vma == 0x500);
  CHECK(dump.functions[0].shadow_size == 16 + 12);
}

TEST_CASE("moved code keeps its table, but leaves its shadow to the address's next owner") {
  const TestAgent agent;
  op_unwind_table table = {sizeof table, "frame+header", 12, 6, 0, 0x500};
  op_function function = function_at("f", 0x1000, 13);
  function.unwind = &table;
  REQUIRE(op_write_function(agent, &function) == 0);
  REQUIRE(op_move_native_code(agent, 0x1000, 0x2000) == 0);
  function.name = "next";
  REQUIRE(op_write_function(agent, &function) == 0);
  const std::string note = agent.directory() / "child";
  REQUIRE(in_child([&] { return write_file(note, dump_path(agent)), 0; }) == 0);

  const SeenDump dump = read_dump(read_file(note));
  REQUIRE(dump.names() == "next f");
  CHECK(dump.functions[0].shadow_vma == 0x500);
  CHECK(dump.functions[1].shadow_vma == 0);
  CHECK(dump.functions[1].unwind_table == "frame+header");
}

TEST_CASE("what describes a VM is checked, and OProfile's format leaves it out") {
  const TestAgent agent(GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE));
  const std::string before = read_file(agent.path());
  const std::string long_name(OP_MAX_NAME_LENGTH + 1, 'n');
  const op_vm vm{sizeof vm, 99, nullptr, nullptr, 0};
  const op_interpreter_range ranges[] = {{0x1000, 16, 1}, {0x1008, 16, 2}};
  const op_interpreter overlapping{sizeof overlapping, -8, -16, 0, 1, 0, 0, ranges, 2};
  const op_interpreter above_the_frame{sizeof above_the_frame, 8, -16, 0, 1, 0, 0, ranges, 1};
  const op_bytecode_line line{0, 1, long_name.c_str()};
  op_interpreted_method method{1, 0x1000, 4, 0, "f", nullptr, &line, 1};

  CHECK(outcome(op_describe_vm(agent, nullptr)) == EINVAL);
  CHECK(outcome(op_describe_vm(agent, &vm)) == EINVAL);
  CHECK(outcome(op_describe_interpreter(agent, &overlapping)) == EINVAL);
  CHECK(outcome(op_describe_interpreter(agent, &above_the_frame)) == EINVAL);
  CHECK(outcome(op_write_interpreted_methods(agent, nullptr, 1, 0)) == EINVAL);
  CHECK(outcome(op_write_interpreted_methods(agent, &method, 1, 0)) == ENAMETOOLONG);
  CHECK(outcome(op_write_thread_name(agent, 0, nullptr)) == EINVAL);
  CHECK(outcome(op_write_thread_name(nullptr, 0, "t")) == EINVAL);
  CHECK(read_file(agent.path()) == before);

  method.line_count = 0;
  CHECK(op_write_interpreted_methods(agent, &method, 1, 0) == 0);
  CHECK(op_write_thread_name(agent, 0, "t") == 0);
  CHECK((read_file(agent.path()) == before) == (agent.path().find("/jit-") == std::string::npos));
  CHECK(agent.dump().functions.empty());
}

TEST_CASE("sized structs may be older or newer than the library") {
  const TestAgent agent;
  struct {
    op_function known;
    uint64_t future;
  } newer{function_at("f", 0x1000, 8), 0};
  newer.known.size = sizeof newer;
  CHECK(op_write_function(agent, &newer.known) == 0);
  newer.future = 1;
  CHECK(outcome(op_write_function(agent, &newer.known)) == E2BIG);
  newer.known.size = offsetof(op_function, kind);
  newer.known.kind = 99;
  CHECK(op_write_function(agent, &newer.known) == 0);
}

TEST_CASE("backdating never reaches into another owner's time") {
  const TestAgent agent;
  const auto start_of = [&](uint64_t vma, uint64_t wanted_ns) {
    op_function function = function_at("f", vma, 0x100);
    function.start_time_ns = wanted_ns;
    REQUIRE(op_write_function(agent, &function) == 0);
    return agent.dump().functions.back().timestamp;
  };
  const uint64_t early = now_ns();
  CHECK(start_of(0x1000, 1) == agent.dump().timestamp);
  CHECK(start_of(0x2000, early) == early);
  CHECK(agent.dump().functions.back().trailer.starts_with("JITAGENT\1\3"));
  const uint64_t from_the_future = start_of(0x3000, UINT64_MAX);
  CHECK(from_the_future <= now_ns());

  const uint64_t before_unload = now_ns();
  REQUIRE(op_unload_native_code(agent, 0x2000) == 0);
  const uint64_t after_unload = now_ns();
  const uint64_t reused = start_of(0x20ff, early);
  CHECK(reused >= before_unload);
  CHECK(reused <= after_unload);
  CHECK(start_of(0x1f00, early) == early);
  CHECK(start_of(0x1080, early) > after_unload);  // its owner is still there

  REQUIRE(op_write_native_code(agent, "container", 0x8000, nullptr, 0x1000) == 0);
  start_of(0x8100, early);
  CHECK(start_of(0x8300, early) > after_unload);

  // An unload may be backdated too, but not to before its code's start.
  CHECK(start_of(0x4000, early) == early);
  CHECK(start_of(0x5000, after_unload) == after_unload);
  REQUIRE(op_unload_native_code_at(agent, 0x5000, 1) == 0);
  REQUIRE(op_unload_native_code_at(agent, 0x4000, before_unload) == 0);
  CHECK(start_of(0x4000, early) == before_unload);
  CHECK(start_of(0x5000, before_unload) == after_unload + 1);

  // More unloads than are remembered one by one.
  for (uint64_t vma = 0x100000; vma < 0x100000 + 17000; ++vma) {
    op_write_native_code(agent, "", vma, nullptr, 1);
    op_unload_native_code(agent, vma);
  }
  CHECK(start_of(0x100000, early) > after_unload);
}

TEST_CASE("moved code takes lines and unloads at its new address") {
  const TestAgent agent;
  REQUIRE(op_write_native_code(agent, "f", 0x1000, kCode, kSize) == 0);
  REQUIRE(op_move_native_code(agent, 0x1000, 0x3000) == 0);
  REQUIRE(send_lines(agent, kCode, {{0x3008, 4, "a.c"}}) == 0);
  REQUIRE(op_unload_native_code(agent, 0x3000) == 0);
  const SeenDump dump = agent.dump();
  REQUIRE(dump.names() == "f f");
  CHECK(dump.functions[1].vma == 0x3000);
  CHECK(dump.functions[1].code == kCode);
  CHECK(dump.functions[1].lines == "8 a.c:4, 64 a.c:4");
  CHECK(dump.functions[1].index != dump.functions[0].index);
  CHECK(dump.unloads == std::vector<uint64_t>{0x1000, 0x3000});
}

TEST_CASE("repeats of a long name are refused before they fill memory") {
  const TestAgent agent;
  const std::string text(OP_MAX_NAME_LENGTH, 'x');
  const uint32_t count = OP_MAX_TEXT_SIZE / OP_MAX_NAME_LENGTH + 1;
  std::vector<op_method> methods(1, {"m", text.c_str()});
  const op_inline_frame frame{0, 1, OP_NO_CALLER};
  std::vector<op_inline_range> ranges(1, {0, 1, 0});
  std::vector<debug_line_info> lines;
  SECTION("in methods") {
    methods.assign(count, {text.c_str(), nullptr});
  }
  SECTION("in ranges") {
    for (uint32_t i = 1; i < count; ++i) ranges.push_back({i, i + 1, 0});
  }
  SECTION("in lines") {
    lines.assign(count, {0x1000, 1, text.c_str()});
  }
  op_function function = function_at("f", 0x1000, count);
  function.methods = methods.data();
  function.method_count = methods.size();
  function.frames = &frame;
  function.frame_count = 1;
  function.ranges = ranges.data();
  function.range_count = ranges.size();
  function.lines = lines.data();
  function.line_count = lines.size();
  CHECK(outcome(op_write_function(agent, &function)) == E2BIG);
  CHECK(agent.dump().functions.empty());
}

TEST_CASE("a label leaves its code alive, and a move its first pointer valid") {
  const TestAgent agent;
  REQUIRE(op_write_native_code(agent, "f", kCode, kSize) == 0);
  REQUIRE(op_write_native_code(agent, "label", kCode, 0) == 0);
  REQUIRE(op_move_native_code(agent, address_of(kCode), 0x3000) == 0);
  REQUIRE(send_lines(agent, kCode, {{0x3000, 1, "a.c"}}) == 0);
  REQUIRE(send_lines(agent, reinterpret_cast<void*>(0x3000), {{0x3008, 2, "a.c"}}) == 0);
  REQUIRE(agent.dump().names() == "f label f");
  CHECK(agent.dump().functions[2].lines == "0 a.c:1, 8 a.c:2, 64 a.c:2");
}
