#include <fmt/core.h>

#include "tests/support/catch.h"
#include "tests/support/errors.h"
#include "tools/annotate/annotation.h"
#include "tools/base/text.h"

namespace jitagent::annotate {
namespace {

constexpr uint64_t kStart = 0x10000;
using CodeBytes = std::vector<uint8_t>;

CodeBytes from_words(const std::vector<uint32_t>& words) {
  CodeBytes bytes;
  for (const uint32_t word : words) {
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(word >> shift & 0xff);
  }
  return bytes;
}

Strings texts_of(const char* architecture, const CodeBytes& code,
                 const std::vector<uint64_t>& starts = {}) {
  Strings texts;
  for (const Instruction& item : Disassembler(architecture).decode(code, kStart, starts)) {
    const std::string target = item.target ? fmt::format("{:#x}", *item.target) : "";
    texts.push_back(join({item.mnemonic, item.operands + target}, " "));
  }
  return texts;
}

// One body, with samples at chosen offsets.
class OneBody : public profile::CodeReader {
 public:
  OneBody(const char* architecture, CodeBytes code, const std::map<uint64_t, int>& samples)
      : code_(std::move(code)) {
    profile_.architecture = architecture;
    profile_.threads.add({});
    const auto event = profile_.events.add({"cycles"});
    const auto image = profile_.images.add({profile::ImageKind::kJit, "1.jo", "", ""});
    const auto function = profile_.functions.add({"f", image});
    const auto symbol = profile_.symbols.add({image, function, 0, code_.size()});
    for (const auto& [offset, count] : samples) {
      const auto frame = profile_.frames.add({offset, function, symbol});
      const auto stack = profile_.stacks.add({profile::StackId::kNone, frame});
      profile_.samples.insert(profile_.samples.end(), count, {0, 1, {}, stack, event});
    }
    profile_.events[event].sample_count = profile_.events[event].total_period =
        profile_.samples.size();
  }

  std::vector<Region> regions(const Options& options = {}) {
    return annotate(profile_, *this, options).regions;
  }

  profile::MachineCode code_of(profile::SymbolId) override { return {kStart, code_}; }
  std::vector<profile::SourcePosition> source_at(profile::SymbolId, uint64_t) override {
    return {};
  }
  std::string name_at(profile::SymbolId, uint64_t address) override {
    return fmt::format("at {:x}", address);
  }

 private:
  CodeBytes code_;
  profile::Profile profile_;
};

#if JITAGENT_ZYDIS
TEST_CASE("AVX-512 is decoded, with its masks") {
  CHECK(texts_of("x86_64", {0x62, 0xf3, 0x75, 0x48, 0x25, 0xc2, 0x16,  //
                            0xc4, 0xe1, 0xfb, 0x92, 0xc8,              //
                            0x62, 0xf1, 0x7f, 0xc9, 0x6f, 0x07,        //
                            0x62, 0xf2, 0x75, 0x48, 0x50, 0xc2}) ==
        Strings{"vpternlogd zmm0, zmm1, zmm2, 0x16", "kmovq k1, rax",
                "vmovdqu8 zmm0 {k1} {z}, zmmword ptr [rdi]", "vpdpbusd zmm0, zmm1, zmm2"});
}
#endif

TEST_CASE("aarch64 is decoded, and a word that is no instruction costs only itself") {
  CHECK(texts_of("aarch64", from_words({0xa9bf7bfd, 0x4ea28420, 0xffffffff, 0xb5ffffa0, 0x94000004,
                                        0xd65f03c0})) ==
        Strings{"stp x29, x30, [sp, #-0x10]!", "add v0.4s, v1.4s, v2.4s", "ffffffff",
                "cbnz x0, 0x10000", "bl 0x10020", "ret"});
}

TEST_CASE("a sampled address puts the decoding back in step") {
  const CodeBytes data_then_code = {0xe8, 0x00, 0x48, 0x89, 0xe5, 0xc3};
  CHECK(texts_of("x86_64", data_then_code, {2}) == Strings{"e800", "mov rbp, rsp", "ret"});
}

TEST_CASE("a region holds the hot loop, and a jump back from a rare path is no loop") {
  constexpr uint32_t kNop = 0xd503201f;
  // 0: nop; 1: cbz x1, 6; 2: bl; 3: cbnz x0, 1; 4: nop; 5: ret; 6: nop; 7: b 2
  std::vector<uint32_t> words = {kNop, 0xb40000a1, 0x94000100, 0xb5ffffc0,
                                 kNop, 0xd65f03c0, kNop,       0x17fffffb};
  words.resize(40, kNop);
  OneBody body("aarch64", from_words(words), {{8, 90}, {120, 9}, {76, 1}});

  const std::vector<Region> regions = body.regions();
  REQUIRE(regions.size() == 2);
  CHECK((regions[0].cost.samples == 90 && regions[1].cost.samples == 9));
  CHECK(regions[0].instructions.size() == 6);
  CHECK(regions[0].instructions[2].target_name == "at 10408");
  CHECK(body.regions({.method = {}, .limit = 1}).size() == 1);
  CHECK(body.regions({.method = {}, .threshold = 0}).size() == 3);

  const std::vector<Loop> loops = body.regions({.method = {}, .whole = true}).at(0).loops;
  REQUIRE(loops.size() == 1);
  CHECK((loops[0].first == 1 && loops[0].last == 3));
}

TEST_CASE("another architecture is refused by name") {
  CHECK(contains(test::error_of([] { Disassembler("riscv64"); }), "riscv64"));
}

}  // namespace
}  // namespace jitagent::annotate
