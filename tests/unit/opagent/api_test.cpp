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
