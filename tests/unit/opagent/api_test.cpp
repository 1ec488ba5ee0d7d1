// What libopagent writes when all goes well, and what it refuses.

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "tests/support/catch.h"
#include "tests/unit/opagent/harness.h"

using namespace jitagent::test;
using namespace std::string_literals;

namespace {

constexpr char kCode[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+-";
constexpr unsigned kSize = sizeof kCode - 1;

uint64_t address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

int send_lines(op_agent_t agent, const void* code, const std::vector<debug_line_info>& lines) {
  return outcome(op_write_debug_line_info(agent, code, lines.size(), lines.data()));
}

}  // namespace

TEST_CASE("a load is in the file when the call returns") {
  const TestAgent agent;
  const uint64_t before = now_ns();
  uint32_t writer_tid = 0;
  std::thread([&] {
    writer_tid = gettid();
    op_write_native_code(agent, "f", 0x1000, kCode, kSize);
  }).join();
  const SeenFunction function = agent.dump().functions.at(0);
  CHECK(function.name == "f");
  CHECK(function.vma == 0x1000);
  CHECK(function.code == kCode);
  CHECK(function.pid == static_cast<uint32_t>(getpid()));
  CHECK(function.tid == writer_tid);
  CHECK(function.timestamp >= before);
  CHECK(function.timestamp <= now_ns());
  CHECK(op_major_version() == 1);
  CHECK(op_minor_version() == 0);
}

TEST_CASE("the dump is private, named for perf, and mapped executable while it is open") {
  const TestAgent agent;
  const std::filesystem::path path = agent.path();
  const std::string pid = std::to_string(getpid());
  CHECK(path.filename() == "jit-" + pid + ".dump");
  CHECK(path.parent_path().filename().string().starts_with("jitted-" + pid + "-"));
  using std::filesystem::perms;
  CHECK(status(path).permissions() == (perms::owner_read | perms::owner_write));
  CHECK(status(path.parent_path()).permissions() == perms::owner_all);

  const std::string maps = read_file("/proc/self/maps");
  const size_t line = maps.rfind('\n', maps.find(agent.path())) + 1;
  CHECK(maps.substr(maps.find(' ', line) + 1, 4) == "r-xp");
  CHECK(op_close_agent(agent) == 0);
  CHECK(read_file("/proc/self/maps").find(agent.path()) == std::string::npos);
  CHECK(agent.dump().closes == 1);
}

TEST_CASE("the earlier forms of the calls take the code's address") {
  const TestAgent agent;
  REQUIRE(op_write_native_code(agent, "f", kCode, kSize) == 0);
  REQUIRE(op_unload_native_code(agent, kCode) == 0);
  CHECK(op_unload_native_code(agent, 0) == 0);
  CHECK(outcome(op_write_native_code(agent, "f", kCode, (size_t{1} << 32) + 1)) == E2BIG);
  CHECK(agent.dump().functions.at(0).vma == address_of(kCode));
  CHECK(agent.dump().unloads == std::vector{address_of(kCode)});
}

TEST_CASE("null, unreadable and empty code is recorded") {
  const TestAgent agent;
  const auto page = static_cast<size_t>(getpagesize());
  auto* pages = static_cast<char*>(
      mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(pages, 3 * page, 'x');
  mprotect(pages + page, page, PROT_NONE);
  REQUIRE(op_write_native_code(agent, "null", 0x10000, nullptr, 9000) == 0);
  REQUIRE(op_write_native_code(agent, "hole", pages + page - 3, page + 5) == 0);
  REQUIRE(op_write_native_code(agent, "empty", 0x20000, kCode, 0) == 0);
  munmap(pages, 3 * page);

  const SeenDump dump = agent.dump();
  REQUIRE(dump.names() == "null hole empty");
  CHECK(dump.functions[0].code == std::string(9000, '\0'));
  CHECK(dump.functions[1].code == "xxx" + std::string(page, '\0') + "xx");
  CHECK(dump.functions[2].size == 0);
}

TEST_CASE("late lines are sorted, merged and closed, and their function stands once") {
  const TestAgent agent;
  REQUIRE(op_write_native_code(agent, "f", 0x1000, kCode, kSize) == 0);
  const SeenFunction first = agent.dump().functions.at(0);
  REQUIRE(op_write_native_code(agent, "g", 0x2000, kCode + 1, 8) == 0);
  REQUIRE(send_lines(agent, kCode,
                     {{0x1030, 9, "b.c"},
                      {0x1004, 1, "a.c"},
                      {0x1008, 1, "a.c"},
                      {0x1020, 5, nullptr},
                      {0x0fff, 7, "below.c"},
                      {0x1040, 7, "past.c"},
                      {0x1028, 3, "\xff"}}) == 0);
  SeenDump dump = agent.dump();
  REQUIRE(dump.names() == "g f");
  CHECK(dump.functions[0].lines.empty());
  CHECK(dump.functions[1].lines == "4 a.c:1, 32 ??:0, 48 b.c:9, 64 b.c:9");
  CHECK(dump.functions[1].timestamp == first.timestamp);
  CHECK(dump.functions[1].index == first.index);
  CHECK(dump.functions[1].code == kCode);

  REQUIRE(send_lines(agent, kCode, {{0x1010, 2, "a.c"}, {0x1030, 10, "b.c"}}) == 0);
  REQUIRE(send_lines(agent, kCode + 1, {}) == 0);
  dump = agent.dump();
  REQUIRE(dump.names() == "g f");
  CHECK(dump.functions[1].lines == "4 a.c:1, 16 a.c:2, 32 ??:0, 48 b.c:10, 64 b.c:10");
}

TEST_CASE("lines find their function when one buffer, or none, stood for several") {
  const TestAgent agent(GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE));
  const char* buffer = GENERATE(static_cast<const char*>(kCode), static_cast<const char*>(nullptr));
  REQUIRE(op_write_native_code(agent, "f", 0x1000, buffer, kSize) == 0);
  REQUIRE(op_write_native_code(agent, "g", 0x2000, buffer, kSize) == 0);
  REQUIRE(send_lines(agent, buffer, {{0x1000, 1, "f.c"}}) == 0);
  REQUIRE(send_lines(agent, buffer, {{0x2000, 1, "g.c"}}) == 0);
  const SeenDump dump = agent.dump();
  REQUIRE(dump.names() == "f g");
  CHECK(dump.functions[0].lines.starts_with("0 f.c:1"));
  CHECK(dump.functions[1].lines.starts_with("0 g.c:1"));
}

TEST_CASE("bad arguments are refused and write nothing") {
  const TestAgent agent;
  REQUIRE(op_write_native_code(agent, "f", kCode, kSize) == 0);
  REQUIRE(op_write_native_code(agent, "gone", 0x5000, nullptr, 8) == 0);
  REQUIRE(op_unload_native_code(agent, 0x5000) == 0);
  const std::string before = read_file(agent.path());
  const std::string long_name(OP_MAX_NAME_LENGTH + 1, 'n');
  const debug_line_info line{address_of(kCode), 1, "a.c"};
  char small[8];

  CHECK(outcome(op_write_native_code(nullptr, "f", 1, kCode, 1)) == EINVAL);
  CHECK(outcome(op_write_debug_line_info(nullptr, kCode, 1, &line)) == EINVAL);
  CHECK(outcome(op_unload_native_code(nullptr, 1)) == EINVAL);
  CHECK(outcome(op_close_agent(nullptr)) == EINVAL);
  CHECK(outcome(op_write_native_code(agent, nullptr, 1, kCode, 1)) == EINVAL);
  CHECK(outcome(op_write_native_code(agent, long_name.c_str(), 1, kCode, 1)) == ENAMETOOLONG);
  CHECK(outcome(op_write_native_code(agent, "f", 1, nullptr, OP_MAX_CODE_SIZE + 1)) == E2BIG);
  CHECK(outcome(op_write_native_code(agent, "f", UINT64_MAX, kCode, 2)) == EINVAL);
  CHECK(outcome(op_write_debug_line_info(agent, kCode, 1, nullptr)) == EINVAL);
  CHECK(outcome(op_write_debug_line_info(agent, kCode, OP_MAX_LINE_COUNT + 1, &line)) == E2BIG);
  CHECK(send_lines(agent, kCode, {{address_of(kCode), 1, long_name.c_str()}}) == ENAMETOOLONG);
  CHECK(send_lines(agent, kCode + 1, {line}) == ENOENT);
  CHECK(send_lines(agent, nullptr, {{0x5000, 1, "a.c"}}) == ENOENT);
  CHECK(outcome(op_move_native_code(agent, 0x5000, 0x6000)) == ENOENT);
  CHECK(outcome(op_move_native_code(agent, address_of(kCode), UINT64_MAX)) == EINVAL);
  CHECK(outcome(op_write_function(agent, nullptr)) == EINVAL);
  CHECK(outcome(op_get_dump_path(agent, small, sizeof small)) == ERANGE);
  CHECK(read_file(agent.path()) == before);

  errno = EDOM;
  CHECK(op_write_native_code(agent, long_name.c_str() + 1, 1, nullptr, 1) == 0);
  CHECK(errno == EDOM);
}

TEST_CASE("each open has its own dump, and a closed handle stays closed") {
  const TestAgent first;
  op_agent_t second = open_in(first.directory().path());
  const std::string second_path = dump_path(second);
  REQUIRE(op_write_native_code(first, "one", kCode, kSize) == 0);
  REQUIRE(op_write_native_code(second, "two", kCode, kSize) == 0);
  REQUIRE(op_close_agent(second) == 0);
  op_agent_t third = open_in(first.directory().path());
  CHECK(outcome(op_write_native_code(second, "late", kCode, kSize)) == EINVAL);
  CHECK(outcome(op_close_agent(second)) == EINVAL);
  CHECK(first.dump().names() == "one");
  CHECK(read_dump(second_path).names() == "two");
  CHECK(read_dump(dump_path(third)).functions.empty());
  CHECK(op_close_agent(third) == 0);
}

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

TEST_CASE("OProfile's format has real unloads and closes, and one file per process") {
  const TestAgent agent(OP_FORMAT_OPROFILE);
  CHECK(agent.path() == agent.directory() / (std::to_string(getpid()) + ".dump"));
  REQUIRE(op_write_native_code(agent, "f", 0x1000, kCode, 13) == 0);
  op_agent_t second = open_in(agent.directory().path(), OP_FORMAT_OPROFILE);
  REQUIRE(op_write_native_code(second, "bare", 0x2000, nullptr, 100) == 0);
  REQUIRE(op_close_agent(second) == 0);
  REQUIRE(send_lines(agent, kCode,
                     {{0x1008, 2, "a.c"}, {0x100b, 0, nullptr}, {0x1000, 1, "a.c"}}) == 0);
  REQUIRE(op_move_native_code(agent, 0x1000, 0x3000) == 0);
  REQUIRE(op_close_agent(agent) == 0);

  const SeenDump dump = agent.dump();
  REQUIRE(dump.names() == "f bare f");
  CHECK(dump.functions[1].code.empty());
  CHECK(dump.functions[2].vma == 0x3000);
  CHECK(dump.functions[2].code == std::string(kCode, 13));
  CHECK(dump.functions[2].lines == "0 a.c:1, 8 a.c:2, 11 ??:0");
  CHECK(dump.functions[0].timestamp + 60 > static_cast<uint64_t>(time(nullptr)));
  CHECK(dump.functions[0].timestamp <= static_cast<uint64_t>(time(nullptr)) + 1);
  CHECK(dump.unloads == std::vector<uint64_t>{0x1000});
  CHECK(dump.closes == 2);
}

TEST_CASE("the environment chooses the place, the format, the cap and the clock") {
  const ScratchDir scratch;
  const ScopedVariable directory("JITDUMPDIR", scratch / "vm-%p/dumps/");
  const std::string expanded = scratch / ("vm-" + std::to_string(getpid()) + "/dumps/");
  op_agent_t agent = nullptr;
  SECTION("format and cap") {
    const ScopedVariable format("OPAGENT_FORMAT", " OProfile");
    const ScopedVariable cap("OPAGENT_MAX_SIZE", "2K");
    agent = op_open_agent();
    CHECK(dump_path(agent) == expanded + std::to_string(getpid()) + ".dump");
    CHECK(outcome(op_write_native_code(agent, std::string(2000, 'n').c_str(), kCode, 1)) == EFBIG);
  }
  SECTION("the CPU's counter") {
    const ScopedVariable counter("JITDUMP_USE_ARCH_TIMESTAMP", "1");
    agent = op_open_agent();
    op_function backdated = function_at("early", 0x1000, 8);
    usleep(20'000);
    backdated.start_time_ns = now_ns() - 10'000'000;
    REQUIRE(op_write_native_code(agent, "now", kCode, kSize) == 0);
    REQUIRE(op_write_function(agent, &backdated) == 0);
    const SeenDump dump = read_dump(dump_path(agent));
    CHECK(dump.flags == 1);
    CHECK(dump.timestamp < dump.functions.at(1).timestamp);
    CHECK(dump.functions.at(1).timestamp < dump.functions.at(0).timestamp);
#ifdef __x86_64__
    CHECK(__builtin_ia32_rdtsc() - dump.timestamp < 100'000'000'000);
#endif
  }
  SECTION("mistakes") {
    const ScopedVariable bad(GENERATE("OPAGENT_FORMAT", "OPAGENT_MAX_SIZE"), "12x");
    CHECK(outcome(op_open_agent() == nullptr ? -1 : 0) == EINVAL);
  }
  op_close_agent(agent);
}

TEST_CASE("many threads race code, lines, moves and unloads") {
  constexpr uint64_t kThreads = 8;
  constexpr uint64_t kEach = 150;
  const TestAgent agent(GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE));
  const auto vma_of = [](uint64_t thread, uint64_t i) {
    return 0x1000 * (1 + thread + kThreads * i);
  };
  std::atomic<int> failures = 0;
  const auto on_all_threads = [&](const auto& step) {
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (uint64_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        for (uint64_t i = 0; i < kEach; ++i) failures += step(thread, i) != 0 ? 1 : 0;
      });
    }
    for (std::thread& thread : threads) thread.join();
  };
  const auto send_own_lines = [&](uint64_t vma) {
    return send_lines(agent, kCode, {{vma, 1, std::to_string(vma).c_str()}});
  };
  on_all_threads([&](uint64_t thread, uint64_t i) {
    const uint64_t vma = vma_of(thread, i);
    return op_write_native_code(agent, std::to_string(vma).c_str(), vma, kCode, kSize) |
           (i % 2 == 0 ? send_own_lines(vma) : 0);
  });
  on_all_threads([&](uint64_t thread, uint64_t i) {
    const uint64_t vma = vma_of((thread + 1) % kThreads, i);
    if (i % 2 != 0) return send_own_lines(vma);
    const int moved = op_move_native_code(agent, vma, vma + 0x800);
    return moved | op_unload_native_code(agent, vma + 0x800);
  });
  CHECK(failures == 0);

  std::map<uint64_t, int> loads;
  for (const SeenFunction& function : agent.dump().functions) {
    REQUIRE(function.lines.starts_with("0 " + function.name + ":1"));
    if (function.vma % 0x1000 == 0) REQUIRE(++loads[function.vma] == 1);
  }
  CHECK(loads.size() == kThreads * kEach);

  // Closing amid the writers is an error for the losers, and nothing worse.
  on_all_threads([&](uint64_t thread, uint64_t i) {
    if (thread == 0 && i == kEach / 2) return op_close_agent(agent);
    return outcome(op_write_native_code(agent, "late", kCode, kSize)) % EINVAL;
  });
  CHECK(failures == 0);
  CHECK(agent.dump().closes == 1);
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
