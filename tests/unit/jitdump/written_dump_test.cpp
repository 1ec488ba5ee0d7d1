// The reader on what libopagent writes: today, and when the fixtures were made.
#include <climits>
#include <deque>
#include <map>
#include <random>

#include "libopagent.h"
#include "tests/support/catch.h"
#include "tests/support/dump_builder.h"
#include "tests/support/scratch.h"
#include "tools/inspect/check.h"
#include "tools/jitdump/source_map.h"

namespace jitagent::jitdump {
namespace {

using Stack = std::vector<SourceFrame>;

// What the reader should find for one body at one address.
struct Expected {
  std::string code;
  CodeKind kind = CodeKind::kCompiled;
  std::vector<Stack> stacks;  // for each byte
  bool ended = false;
  bool moved = false;
};
using Key = std::pair<std::string_view, uint64_t>;  // name and address

// Makes random calls to libopagent, and remembers what they mean.
class RandomVm {
 public:
  RandomVm(unsigned seed, op_format format) : random_(seed), is_perf_(format == OP_FORMAT_PERF) {
    const op_agent_options options = {sizeof options, dir_.path().c_str(), 0, format, 0};
    agent_ = op_open_agent_with_options(&options);
    REQUIRE(agent_ != nullptr);
  }

  std::string run(int calls) {
    for (int i = 0; i < calls; ++i) {
      const uint64_t addr = kBase + below(kSlots) * kSlotSize;
      if (!live_.contains(addr)) {
        below(2) == 0 ? write_plain(addr) : write_with_inline_stacks(addr);
      } else if (const uint32_t choice = below(3); choice == 0) {
        unload(addr);
      } else if (choice == 1) {
        move(addr);
      } else {
        add_lines(addr);
      }
    }
    char path[PATH_MAX];
    REQUIRE(op_get_dump_path(agent_, path, sizeof path) > 0);
    REQUIRE(op_close_agent(agent_) == 0);
    return test::read_file(path);
  }

  const std::map<Key, Expected>& expected() const { return expected_; }

 private:
  static constexpr uint64_t kBase = 0x10000;
  static constexpr uint32_t kSlots = 8;
  static constexpr uint32_t kSlotSize = 64;

  struct Live {
    std::string_view name;
    const void* code;
    bool wants_lines;
  };

  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }

  const std::string& new_text(const std::string& prefix) {
    return texts_.emplace_back(prefix + std::to_string(texts_.size()) + std::string(below(9), '_'));
  }

  Expected& expect(uint64_t addr, bool wants_lines) {
    const std::string& name = new_text("function");
    Expected& expected = expected_[{name, addr}];
    expected.code.resize(1 + below(kSlotSize));
    for (char& byte : expected.code) byte = static_cast<char>(random_());
    expected.stacks.assign(expected.code.size(), {{name, "", 0}});
    live_[addr] = {name, expected.code.data(), wants_lines};
    return expected;
  }

  void write_plain(uint64_t addr) {
    const std::string& code = expect(addr, true).code;
    REQUIRE(op_write_native_code(agent_, live_[addr].name.data(), addr, code.data(),
                                 static_cast<unsigned>(code.size())) == 0);
  }

  void write_with_inline_stacks(uint64_t addr) {
    Expected& expected = expect(addr, false);
    const std::string_view name = live_[addr].name;
    std::vector<op_method> methods = {{name.data(), new_text("File").c_str()}};
    std::vector<op_inline_frame> frames = {{0, 1 + below(999), OP_NO_CALLER}};
    std::vector<Stack> stacks = {{{name, methods[0].filename, frames[0].line}}};
    for (uint32_t i = 1, count = 1 + below(below(8) == 0 ? 200 : 8); i < count; ++i) {
      const char* file = below(2) == 0 ? new_text("File").c_str() : methods[below(i)].filename;
      methods.push_back({new_text("inlined").c_str(), file});
      frames.push_back({i, 1 + below(999), below(i)});
      stacks.push_back(stacks[frames[i].caller]);
      stacks[i].push_back({methods[i].name, methods[i].filename, frames[i].line});
    }
    std::vector<op_inline_range> ranges;
    for (uint32_t begin = below(4); begin < expected.code.size();
         begin = ranges.back().end + below(3)) {
      ranges.push_back(
          {begin, begin + 1 + below(expected.code.size() - begin), below(frames.size())});
      const Stack& stack = stacks[ranges.back().frame];
      std::fill(expected.stacks.begin() + begin, expected.stacks.begin() + ranges.back().end,
                is_perf_ ? stack : Stack{{name, stack.back().file, stack.back().line}});
    }

    op_function function = {};
    function.size = sizeof function;
    function.name = name.data();
    function.vma = addr;
    function.code = expected.code.data();
    function.code_size = expected.code.size();
    function.kind = below(3);
    function.methods = methods.data();
    function.method_count = methods.size();
    function.frames = frames.data();
    function.frame_count = frames.size();
    function.ranges = ranges.data();
    function.range_count = ranges.size();
    REQUIRE(op_write_function(agent_, &function) == 0);
    if (is_perf_) expected.kind = static_cast<CodeKind>(function.kind);
  }

  void add_lines(uint64_t addr) {
    Live& live = live_[addr];
    if (!std::exchange(live.wants_lines, false)) return;
    std::vector<Stack> stacks = expected_[{live.name, addr}].stacks;
    std::vector<debug_line_info> lines;
    for (size_t offset = below(stacks.size()); offset < stacks.size(); offset += 1 + below(20)) {
      const bool is_hole = below(4) == 0;
      lines.push_back({addr + offset, is_hole ? 0 : 1 + below(3), is_hole ? nullptr : "late.c"});
      std::fill(stacks.begin() + static_cast<ptrdiff_t>(offset), stacks.end(),
                Stack{{live.name, is_hole ? "" : "late.c", lines.back().lineno}});
    }
    std::shuffle(lines.begin(), lines.end(), random_);
    REQUIRE(op_write_debug_line_info(agent_, live.code, lines.size(), lines.data()) == 0);
    expected_[{live.name, addr}].stacks = stacks;
  }

  void unload(uint64_t addr) {
    REQUIRE(op_unload_native_code(agent_, addr) == 0);
    expected_[{live_[addr].name, addr}].ended = true;
    live_.erase(addr);
  }

  void move(uint64_t from) {
    const uint64_t to = kBase + below(kSlots) * kSlotSize;
    const Live live = live_[from];
    if (live_.contains(to) || expected_.contains({live.name, to})) return;
    REQUIRE(op_move_native_code(agent_, from, to) == 0);
    expected_[{live.name, to}] = expected_[{live.name, from}];
    expected_[{live.name, to}].moved = is_perf_;
    expected_[{live.name, from}].ended = true;
    live_.erase(from);
    live_[to] = live;
  }

  test::ScratchDir dir_;
  std::mt19937 random_;
  bool is_perf_;
  op_agent_t agent_;
  std::deque<std::string> texts_;
  std::map<uint64_t, Live> live_;
  std::map<Key, Expected> expected_;
};

std::vector<Stack> stacks_of(const Dump& dump, const Body& function) {
  const SourceMap source(dump, function);
  std::vector<Stack> stacks(function.size);
  for (size_t offset = 0; offset < stacks.size(); ++offset) {
    source.stack_at(offset, stacks[offset]);
    if (stacks[offset][0].line == 0) stacks[offset][0].file = "";
  }
  return stacks;
}

Dump open_fixture(const std::string& name) {
  return Dump(InputFile::open(JITAGENT_FIXTURES "/dumps/" + name));
}

const Body& named(const Dump& dump, std::string_view name) {
  const auto& all = dump.bodies();
  return all.at(std::find_if(all.begin(), all.end(),
                             [name](const Body& function) { return function.name == name; }) -
                all.begin());
}

TEST_CASE("whatever libopagent is told, the reader finds again") {
  const op_format format = GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE);
  const unsigned seed = GENERATE(1U, 2U, 3U, 4U, 5U, 6U, 7U, 8U);
  CAPTURE(format, seed);
  RandomVm vm(seed, format);
  const Dump dump = test::open_dump(vm.run(300));

  CHECK(dump.warnings().empty());
  CHECK(dump.contents().close_time);
  if (format == OP_FORMAT_PERF) CHECK(inspect::check(dump).empty());
  std::map<Key, Expected> unseen = vm.expected();
  for (const Body& function : dump.bodies()) {
    CAPTURE(function.name, function.runtime_addr);
    const auto entry = unseen.extract({function.name, function.runtime_addr});
    REQUIRE(entry);
    const Expected& expected = entry.mapped();
    CHECK(as_text(dump.load_of(function).code) == expected.code);
    CHECK(function.kind == expected.kind);
    CHECK(function.moved == expected.moved);
    CHECK((function.unload_time != kNever) == expected.ended);
    CHECK((stacks_of(dump, function) == expected.stacks));
  }
  CHECK(unseen.empty());
}

TEST_CASE("a shadow is no body, and moved code remembers its first load") {
  const test::ScratchDir dir;
  const op_agent_options options = {sizeof options, dir.path().c_str(), 0, OP_FORMAT_PERF, 0};
  op_agent_t agent = op_open_agent_with_options(&options);
  const op_unwind_table table = {sizeof table, "frame+header", 12, 6, 0, 0x500};
  op_function function = {};
  function.size = sizeof function;
  function.name = "f";
  function.vma = 0x1000;
  function.code_size = 1;
  function.unwind = &table;
  REQUIRE(op_write_function(agent, &function) == 0);
  REQUIRE(op_move_native_code(agent, 0x1000, 0x2000) == 0);
  char path[PATH_MAX];
  REQUIRE(op_get_dump_path(agent, path, sizeof path) > 0);
  REQUIRE(op_close_agent(agent) == 0);

  const Dump dump(InputFile::open(path));
  REQUIRE(dump.bodies().size() == 2);
  CHECK(as_text(dump.unwinding_of(dump.bodies()[0]).value().eh_frame) == "frame+");
  CHECK(dump.bodies()[1].first_load_offset == dump.bodies()[0].load_offset);
  CHECK(dump.contents().unload_count == 0);
  CHECK(inspect::check(dump).empty());
}

TEST_CASE("every truncation gives exactly the records before it") {
  const std::string bytes = RandomVm(1, GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE)).run(16);
  const Dump whole = test::open_dump(bytes);
  std::map<size_t, size_t> loads_until = {{whole.header().size, 0}};
  RecordReader records = whole.records();
  for (size_t loads = 0; const auto record = records.next();) {
    loads += record->kind == RecordKind::kLoad ? 1 : 0;
    loads_until[record->file_offset + record->size] = loads;
  }
  REQUIRE(loads_until.rbegin()->second > 4);

  for (size_t size = 0; size < bytes.size(); ++size) {
    CAPTURE(size);
    if (size < whole.header().size) {
      REQUIRE_THROWS_AS(test::open_dump(bytes.substr(0, size)), Error);
      continue;
    }
    const Dump dump = test::open_dump(bytes.substr(0, size));
    const auto last_whole = *std::prev(loads_until.upper_bound(size));
    const auto& tear = dump.contents().tear;
    REQUIRE((tear ? tear->file_offset : size) == last_whole.first);
    REQUIRE(dump.bodies().size() == last_whole.second);
  }
}

TEST_CASE("a changed byte is an error or is survived, and never leads outside the file") {
  const std::string bytes = RandomVm(2, OP_FORMAT_PERF).run(16);
  std::mt19937 random(2);
  for (size_t offset = 40; offset < bytes.size(); ++offset) {
    std::string changed = bytes;
    changed[offset] = static_cast<char>(random());
    const Dump dump = test::open_dump(changed);
    inspect::check(dump);
    const auto is_in_file = [&dump](const Body& function) {
      const Bytes code = dump.load_of(function).code;
      return code.data() + code.size() <= dump.file().bytes().data() + dump.file().bytes().size();
    };
    REQUIRE(std::all_of(dump.bodies().begin(), dump.bodies().end(), is_in_file));
  }
}

TEST_CASE("the fixture in perf's format, with extensions of version 1, opens whole") {
  const Dump dump = open_fixture("perf-1-extension-1.dump");
  CHECK(dump.contents().extension_version == 1);
  CHECK(dump.contents().close_time);
  CHECK_FALSE(dump.contents().tear);
  CHECK(dump.contents().damaged_record_count == 0);
  CHECK(dump.contents().first_loss.value().error_number == EFBIG);
  CHECK(dump.bodies().size() == 6);

  CHECK(named(dump, "Interpreter").kind == CodeKind::kInterpreter);
  CHECK(named(dump, "call_stub").kind == CodeKind::kStub);
  CHECK(named(dump, "unloaded").unload_time != kNever);
  CHECK(dump.bodies().back().moved);
  CHECK((stacks_of(dump, named(dump, "late_lines"))[5] == Stack{{"late_lines", "late.c", 8}}));
  const Body& outer = named(dump, "void Outer.run()");
  CHECK(outer.reported_time > outer.load_time);
  CHECK_FALSE(dump.unwinding_of(outer).value().eh_frame.empty());
  CHECK((stacks_of(dump, outer)[4] == Stack{{"void Outer.run()", "Outer.java", 10},
                                            {"int Middle.get()", "Middle.java", 20},
                                            {"int Inner.size()", "Inner.java", 30}}));
}

TEST_CASE("the fixture in OProfile's format opens whole") {
  const Dump dump = open_fixture("oprofile-1.dump");
  CHECK(dump.header().bfd_target == "elf64-x86-64");
  CHECK(dump.warnings().empty());
  CHECK(dump.contents().close_time);
  CHECK(dump.bodies().size() == 6);
  CHECK(named(dump, "unloaded").unload_time != kNever);
  CHECK((stacks_of(dump, named(dump, "late_lines"))[5] == Stack{{"late_lines", "late.c", 8}}));
  CHECK((stacks_of(dump, named(dump, "void Outer.run()"))[4] ==
         Stack{{"void Outer.run()", "Inner.java", 30}}));
}

}  // namespace
}  // namespace jitagent::jitdump
