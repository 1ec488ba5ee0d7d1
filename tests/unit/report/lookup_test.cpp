// The code map, symbol tables and names.
#include <fmt/core.h>

#include <map>
#include <random>

#include "tests/support/catch.h"
#include "tools/base/files.h"
#include "tools/jit_code/code_map.h"
#include "tools/runtimes/java_names.h"
#include "tools/symbols/names.h"
#include "tools/symbols/symbol_cache.h"
#include "tools/symbols/text_tables.h"

namespace jitagent {
namespace {

using jit_code::CodeMap;
using jit_code::kNever;
using jit_code::Residence;
using Kind = jit_code::CodeMatch::Kind;
using Answer = std::pair<Kind, int>;  // the body, or -1

constexpr uint64_t kLateLoadWindowNs = 1'000'000'000;

Answer find(const CodeMap& map, uint64_t address, uint64_t time_ns, process::Validity& validity) {
  const jit_code::CodeMatch match = map.find_at(address, time_ns, validity);
  return {match.kind, match.residence != nullptr ? static_cast<int>(match.residence->body) : -1};
}

Answer find(const CodeMap& map, uint64_t address, uint64_t time_ns) {
  process::Validity unused;
  return find(map, address, time_ns, unused);
}

// Replays the loads one by one, each painting its addresses.
Answer find_naively(std::vector<Residence> bodies, uint64_t address, uint64_t time_ns) {
  std::stable_sort(bodies.begin(), bodies.end(),
                   [](const Residence& a, const Residence& b) { return a.load_ns < b.load_ns; });
  const Residence* owner = nullptr;
  bool overwritten = false;
  const Residence* next = nullptr;
  for (const Residence& body : bodies) {
    const bool covers = body.begin <= address && address < body.end;
    if (body.load_ns > time_ns) {
      if (covers && next == nullptr) next = &body;
    } else if (covers) {
      owner = &body;
      overwritten = false;
    } else if (owner != nullptr &&
               std::max(body.begin, owner->begin) < std::min(body.end, owner->end)) {
      overwritten = true;
    }
  }
  if (owner != nullptr && owner->unload_ns <= time_ns) owner = nullptr;
  if ((owner == nullptr || overwritten) && next != nullptr &&
      next->load_ns - time_ns <= kLateLoadWindowNs) {
    return {Kind::kLate, next->body};
  }
  return owner != nullptr ? Answer{Kind::kLive, owner->body} : Answer{Kind::kNone, -1};
}

TEST_CASE("the code map agrees with a naive model, for as long as it says") {
  constexpr uint64_t kTick = kLateLoadWindowNs / 4;
  std::mt19937_64 random(4);
  std::map<Kind, int> seen;
  for (int round = 0; round < 200; ++round) {
    std::vector<Residence> bodies(random() % 30);
    for (uint32_t i = 0; i < bodies.size(); ++i) {
      const uint64_t begin = random() % 100;
      const uint64_t load_ns = random() % 60 * kTick;
      bodies[i] = {begin, begin + random() % (i % 5 == 0 ? 80 : 12), load_ns,
                   random() % 2 == 0 ? kNever : load_ns + random() % 20 * kTick, i};
    }
    const CodeMap map(bodies, {.late_load_window_ns = kLateLoadWindowNs});
    for (int query = 0; query < 50; ++query) {
      const uint64_t address = random() % 120;
      const uint64_t time_ns = random() % 70 * kTick + random() % 2;
      process::Validity validity;
      const Answer answer = find(map, address, time_ns, validity);
      ++seen[answer.first];
      CAPTURE(round, address, time_ns);
      REQUIRE(validity.contains(time_ns));
      for (const uint64_t same :
           {time_ns, validity.from_ns, std::min(validity.to_ns, kNever - 1)}) {
        REQUIRE(answer == find_naively(bodies, address, same));
      }
    }
  }
  CHECK(std::min({seen[Kind::kNone], seen[Kind::kLate], seen[Kind::kLive]}) > 500);
}

TEST_CASE("a stub inside a blob leaves the blob alive") {
  const CodeMap map({{100, 200, 1, kNever, 0, jitdump::CodeKind::kStub},
                     {120, 130, 2, kNever, 1, jitdump::CodeKind::kStub}},
                    {});
  CHECK(find(map, 125, 5) == Answer{Kind::kLive, 1});
  CHECK(find(map, 150, 5) == Answer{Kind::kLive, 0});
  CHECK(map.residences()[0].end_of_life_ns() == kNever);
}

TEST_CASE("coarse times name a reused address only where they can") {
  const CodeMap map({{100, 200, 0, 1000, 0}, {150, 250, 1000, kNever, 1}}, {.uncertainty_ns = 100});
  CHECK(find(map, 160, 999) == Answer{Kind::kLive, 0});
  CHECK(find(map, 160, 1099) == Answer{Kind::kAmbiguous, -1});
  CHECK(find(map, 220, 1099) == Answer{Kind::kLive, 1});
  CHECK(find(map, 160, 1100) == Answer{Kind::kLive, 1});
}

TEST_CASE("the last address can hold code") {
  const CodeMap map({{kNever - 16, kNever, 1, kNever, 0}}, {});
  CHECK(find(map, kNever - 1, 2) == Answer{Kind::kLive, 0});
  CHECK(find(map, kNever, 2) == Answer{Kind::kNone, -1});
}

std::string_view name_at(const symbols::SymbolTable& table, uint64_t address) {
  return table.find(address).value_or(symbols::Symbol{"nothing"}).name;
}

TEST_CASE("a perf map's later lines win, and nested ones leave the rest") {
  const auto [map, reused] = symbols::parse_perf_map(
      "100 10 old\n140 10 buried\nnonsense\n0x100 0x100 outer name\n120 10 inner\n300 zz bad\n400 "
      "10 unended");
  CHECK(name_at(map, 0xff) == "nothing");
  CHECK(name_at(map, 0x100) == "outer name");
  CHECK(name_at(map, 0x12f) == "inner");
  CHECK(name_at(map, 0x130) == "outer name");
  CHECK(name_at(map, 0x140) == "outer name");
  CHECK(name_at(map, 0x300) == "nothing");
  CHECK(name_at(map, 0x400) == "unended");
  for (const uint64_t address : {0x100, 0x12f, 0x140}) CHECK(reused.find(address));
  for (const uint64_t address : {0x110, 0x130, 0x400}) CHECK_FALSE(reused.find(address));
}

TEST_CASE("kallsyms gives code symbols up to the next, by their best known name") {
  const symbols::Kallsyms kallsyms = symbols::parse_kallsyms(
      "1000 T _text\n1000 T start\n1100 t __alias\n1100 T read\n1180 d data\n1200 t "
      "in_module\t[m]\n",
      "_text");
  CHECK(kallsyms.reference_addr == 0x1000);
  CHECK(name_at(kallsyms.symbols, 0x10ff) == "start");
  CHECK(name_at(kallsyms.symbols, 0x11ff) == "read");
  CHECK(name_at(kallsyms.symbols, 0x1200) == "in_module");
  CHECK(name_at(kallsyms.symbols, 0x10000000) == "nothing");
  CHECK(symbols::parse_kallsyms("0000000000000000 T hidden\n", "_text").symbols.empty());
}

TEST_CASE("searching the kernel's sorted list gives the names that reading all of it gives") {
  std::mt19937 random(7);
  std::string text = "0000000000000000 A per_cpu\n0000000000001000 T _stext\n";
  uint64_t end = 0x1000;
  for (int i = 0; i < 500; ++i) {
    end += i == 250 ? 0x41000 : random() % 3 * 8;  // aliases, and a gap that no function fills
    text += fmt::format(
        "{:016x} {} {}f{}\n", end, "tTwWdR" [random() % 6],
        std::array { "", "_", "__", "$" }[random() % 4], i);
  }
  end += 8;
  text += fmt::format("{:016x} T _etext\n{:016x} t later\n", end, end + 64);
  const symbols::Kallsyms all = symbols::parse_kallsyms(text, "");
  const symbols::SortedKallsyms sorted(text);
  CHECK(sorted.address_of("_stext") == 0x1000);
  CHECK(sorted.address_of("stext") == 0);
  CHECK_FALSE(sorted.covers(0xfff));
  CHECK_FALSE(sorted.covers(end));
  const auto describe = [](const std::optional<symbols::Symbol>& symbol) {
    return symbol ? fmt::format("{} {} {}", symbol->name, symbol->address, symbol->size) : "";
  };
  for (uint64_t address = 0x1000; address < end; address += 12) {
    REQUIRE(sorted.covers(address));
    REQUIRE(describe(sorted.find(address)) == describe(all.symbols.find(address)));
  }
  CHECK(symbols::SortedKallsyms("0000000000000000 T _stext\n0000000000000000 T _etext\n").empty());
  CHECK(symbols::SortedKallsyms("0000000000001000 T _stext\n").empty());
}

TEST_CASE("a binary's symbols are kept only while loads go on asking for them") {
  const auto file = symbols::ElfFile::open(open_regular_file("/proc/self/exe"), "", {});
  symbols::SymbolCache cache;
  const std::weak_ptr<const symbols::SymbolTable> first = cache.symbols_of(*file);
  for (int load = 0; load < 3; ++load) {
    cache.forget_unused();
    CHECK(cache.symbols_of(*file) == first.lock());
  }
  cache.forget_unused();
  cache.forget_unused();
  CHECK(first.expired());
}

TEST_CASE("symbol tables that went through an editor read like clean ones") {
  const symbols::Kallsyms kallsyms = symbols::parse_kallsyms(
      "\xef\xbb\xbf"
      "1000 T _text\r\n\r\n  1100  t  work   [m]\r\n",
      "_text");
  CHECK(kallsyms.reference_addr == 0x1000);
  CHECK(name_at(kallsyms.symbols, 0x1100) == "work");
  CHECK(name_at(symbols::parse_perf_map("100\t10  a name \r\n").symbols, 0x100) == "a name");
}

TEST_CASE("mangled names become readable") {
  CHECK(symbols::demangle_native("_ZN3Foo3barEi") == "Foo::bar(int)");
  CHECK(symbols::demangle_native("_Znwm@plt") == "operator new(unsigned long)@plt");
  CHECK(runtimes::readable_java_name("La/b/C$D;f([[Ljava/lang/String;IZ)[J") ==
        "long[] a.b.C$D.f(java.lang.String[][], int, boolean)");
  CHECK(runtimes::readable_java_name("LC;<init>()V") == "void C.<init>()");
  for (const char* name :
       {"i", "_Zzz", "Load(int)", "LC;f(", "LC;f(I", "LC;f()", "LC;f([)V", "LC;f()Vx", ""}) {
    CHECK(runtimes::readable_java_name(symbols::demangle_native(name)) == name);
  }
}

TEST_CASE("a name that would demangle to gigabytes stays mangled, and other long ones do not") {
  std::string name = "_Z1f1AIiiE";
  for (const char level : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUV")) {
    name += std::string("S_IS") + level + "_S" + level + "_E";
  }
  CHECK(symbols::demangle_native(name) == name);

  // This one prints nothing while it searches the same tree for a parameter pack.
  std::string silent = "_Z1fDp1AI1BIiiE";
  for (const char level : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    silent += std::string("S0_IS") + level + "_S" + level + "_E";
  }
  silent += "E";
  CHECK(symbols::demangle_native(silent) == silent);

  const std::string nested_packs =
      "_Z1fIJ" + std::string(40, 'i') + "EEvDp1AIT_Dp1AIT_Dp1AIT_Dp1AIT_EEEE";
  CHECK(symbols::demangle_native(nested_packs).size() == nested_packs.size());
  CHECK(symbols::demangle_native("_Z1fIJicEEvDpT_DpPT_") ==
        "void f<int, char>(int, char, int*, char*)");

  std::string mangled = "_Z1f1A";
  std::string readable = "f(A";
  for (int i = 0; i < 100; ++i) {
    mangled += "S_";
    readable += ", A";
  }
  CHECK(symbols::demangle_native(mangled + "?") == mangled + "?");
  CHECK(symbols::demangle_native(mangled + "@plt") == readable + ")@plt");
}

}  // namespace
}  // namespace jitagent
