// Encoding and placing tables. They are read back by the command's CFI reader, and looked up the
// way perf's libunwind does.
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>

#include "libopagent/cfi/placement.h"
#include "libopagent/cfi/table.h"
#include "tests/support/catch.h"
#include "tests/unit/agent_frames/captured_code.h"
#include "tools/unwind/rules.h"

namespace jitagent::test {
namespace {

using jvmti::frames::recognise_frames;
using jvmti::frames::RuleList;
using opagent::place_shadow;
using opagent::table_offset;

constexpr uint64_t kVma = 0x7f12'3456'7800;
constexpr op_unwind_rule kAfterCall = {0,
                                       {OP_UNWIND_REGISTER, OP_X86_64_RSP, 8, 0},
                                       {OP_UNWIND_MEMORY, OP_X86_64_RSP, 0, 0},
                                       {OP_UNWIND_REGISTER, OP_X86_64_RBP, 0, 0}};

struct Table {
  Table(uint64_t code_vma, uint64_t size, const RuleList& rules,
        Architecture architecture = Architecture::kX86_64)
      : vma(code_vma), code_size(size), bytes(OP_UNWIND_BUFFER_SIZE(rules.size())) {
    error = opagent::encode_unwind_table(architecture, vma, code_size, rules, bytes.data(),
                                         bytes.size(), fields);
    bytes.resize(fields.data_size);
  }

  size_t header() const { return fields.data_size - fields.header_size; }
  uint64_t shadow_end() const { return fields.shadow_vma + table_offset(code_size) + bytes.size(); }

  int32_t int_at(size_t offset) const {
    REQUIRE(offset + 4 <= bytes.size());
    int32_t number = 0;
    std::memcpy(&number, &bytes[offset], sizeof number);
    return number;
  }

  // The offset of the FDE for `address`, for a reader that has the table at `table_vma` and
  // believes the header to be `slip` bytes further on. Like libunwind it compares only 32 bits.
  size_t search(uint64_t address, uint64_t table_vma, size_t slip) const {
    const size_t base = header() + slip;
    const auto wanted = static_cast<int32_t>(address - table_vma - base);
    size_t entry = base + 12;
    for (int32_t i = 1; i < int_at(header() + 8) && int_at(entry + 8) <= wanted; ++i) entry += 8;
    REQUIRE(int_at(entry) <= wanted);
    return base + int_at(entry + 4);
  }

  // Reads the FDE at that offset with its CIE, as if they were a whole section.
  std::optional<unwind::Rules> read(size_t fde, uint64_t table_vma, uint64_t address) const {
    const size_t cie = fde + 4 - int_at(fde + 4);
    const size_t end = fde + 4 + int_at(fde);
    REQUIRE(end <= bytes.size());
    return unwind::eh_frame_rules(ByteReader(Bytes(bytes).subspan(cie, end - cie)), table_vma + cie,
                                  address);
  }

  uint64_t vma;
  uint64_t code_size;
  std::vector<uint8_t> bytes;
  op_unwind_table fields{};
  int error;
};

// Registers and a stack in which every word is different and points into the stack.
class Thread {
 public:
  Thread() {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] = kBase + 8 * (1000 + i * 7 % 4099);
    for (unsigned reg = 0; reg < 32; ++reg) registers_.set(reg, kBase + 8 * (1000 + 101 * reg));
  }

  void check(unsigned frame_pointer, const op_unwind_rule& rule,
             const std::optional<unwind::Rules>& read) const {
    REQUIRE(read);
    if (rule.return_address.source == OP_UNWIND_UNKNOWN) {
      REQUIRE(read->return_address.empty());
      return;
    }
    const std::optional<uint64_t> cfa = evaluate(read->cfa, std::nullopt);
    REQUIRE(cfa == value_of(rule.stack_pointer));
    REQUIRE(evaluate(read->return_address, cfa) == value_of(rule.return_address));
    std::optional<uint64_t> restored = registers_.get(frame_pointer);
    for (const unwind::RegisterRule& other : read->registers) {
      if (other.number == frame_pointer) restored = evaluate(other.value, cfa);
    }
    REQUIRE(restored == value_of(rule.frame_pointer));
  }

 private:
  static constexpr uint64_t kBase = 0x7ffc'0000'0000;

  uint64_t word_at(uint64_t address) const { return words_.at((address - kBase) / 8); }

  uint64_t value_of(const op_unwind_value& value) const {
    const uint64_t sum = *registers_.get(value.reg) + value.offset;
    if (value.source == OP_UNWIND_REGISTER) return sum;
    const uint64_t loaded = word_at(sum) + value.addend;
    return value.source == OP_UNWIND_MEMORY ? loaded : word_at(loaded);
  }

  std::optional<uint64_t> evaluate(const unwind::Expression& expression,
                                   std::optional<uint64_t> cfa) const {
    const Bytes stack(reinterpret_cast<const uint8_t*>(words_.data()), words_.size() * 8);
    return unwind::evaluate(expression, registers_, cfa, {kBase, stack}).number;
  }

  std::vector<uint64_t> words_ = std::vector<uint64_t>(8000);
  unwind::Registers registers_;
};

// Each rule's first and last byte, in the file, in the shadow, and in the shadow as perf 6.3 sees
// it.
void check_every_reader(Architecture architecture, uint64_t vma, uint64_t size,
                        const RuleList& rules) {
  static const Thread thread;
  const unsigned frame_pointer =
      architecture == Architecture::kX86_64 ? OP_X86_64_RBP : OP_AARCH64_FP;
  const Table table(vma, size, rules, architecture);
  REQUIRE(table.error == 0);
  REQUIRE(table.fields.shadow_vma != 0);
  const uint64_t in_file = vma + table_offset(size);
  const uint64_t in_shadow = table.fields.shadow_vma + table_offset(size);
  for (size_t i = 0; i < rules.size(); ++i) {
    const uint64_t end = i + 1 < rules.size() ? rules[i + 1].begin : size;
    for (const uint64_t address : {vma + rules[i].begin, vma + end - 1}) {
      const size_t relative = table.search(address, in_file, 0);
      const size_t absolute = table.search(address, in_shadow, 0);
      REQUIRE(relative < table.header());
      REQUIRE(table.search(address, in_shadow, 128) == absolute);
      thread.check(frame_pointer, rules[i], table.read(relative, in_file, address));
      thread.check(frame_pointer, rules[i], table.read(absolute, in_shadow, address));
    }
  }
  CHECK_FALSE(table.read(table.search(vma, in_file, 0), in_file, vma + size));
}

TEST_CASE("a table starts with a plain .eh_frame") {
  const op_unwind_rule pushed = {1,
                                 {OP_UNWIND_REGISTER, OP_X86_64_RSP, 16, 0},
                                 {OP_UNWIND_MEMORY, OP_X86_64_RSP, 8, 0},
                                 {OP_UNWIND_MEMORY, OP_X86_64_RSP, 0, 0}};
  const Table table(kVma, 13, {kAfterCall, pushed});
  const std::vector<uint8_t> expected = from_hex(
      "14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0806"  // CIE
      "14000000 1c000000 d0ffffff 0d000000 00 41 0e10 8602 0000"     // FDE
      "00000000"
      "01 1b 03 3b c8ffffff 03000000");  // .eh_frame_hdr
  CHECK(std::vector(table.bytes.begin(), table.bytes.begin() + 64) == expected);
  CHECK(table.header() == 52);
  CHECK(table.fields.mapped_size == 0);
}

TEST_CASE("an aarch64 table starts with the return address in lr") {
  const RuleList rules = {{0,
                           {OP_UNWIND_REGISTER, OP_AARCH64_SP, 0, 0},
                           {OP_UNWIND_REGISTER, OP_AARCH64_LR, 0, 0},
                           {OP_UNWIND_REGISTER, OP_AARCH64_FP, 0, 0}},
                          {4,
                           {OP_UNWIND_REGISTER, OP_AARCH64_SP, 16, 0},
                           {OP_UNWIND_MEMORY, OP_AARCH64_SP, 8, 0},
                           {OP_UNWIND_MEMORY, OP_AARCH64_SP, 0, 0}}};
  const Table table(kVma, 12, rules, Architecture::kAarch64);
  const std::vector<uint8_t> expected = from_hex(
      "14000000 00000000 01 7a5200 01 78 1e 01 1b 0c1f00 081e 081d"  // CIE
      "14000000 1c000000 d0ffffff 0c000000 00 44 0e10 9e01 9d02");   // FDE
  CHECK(std::vector(table.bytes.begin(), table.bytes.begin() + 48) == expected);

  RuleList beyond = rules;
  beyond[1].return_address.reg = 32;
  CHECK(Table(kVma, 12, beyond, Architecture::kAarch64).error == EINVAL);
}

TEST_CASE("damaged code gives no rules, or rules that the encoder accepts") {
  std::mt19937 random(6);
  const CapturedJdk jdk =
      GENERATE(CapturedJdk{Architecture::kX86_64, 8}, CapturedJdk{Architecture::kX86_64, 25},
               CapturedJdk{Architecture::kAarch64, 25});
  for (const CapturedCode& original : captured_code(jdk)) {
    for (int round = 0; round < (original.bytes.size() > 4096 ? 5 : 200); ++round) {
      std::vector<uint8_t> bytes = original.bytes;
      for (size_t i = 0; i <= bytes.size() / 200; ++i) bytes[random() % bytes.size()] = random();
      if (round % 4 == 0) bytes = {bytes.begin(), bytes.end() - long(random() % bytes.size())};

      const RuleList rules =
          recognise_frames(jdk.architecture, original.kind, original.name, bytes);
      REQUIRE(
          (rules.empty() || Table(original.vma, bytes.size(), rules, jdk.architecture).error == 0));
    }
  }
}

TEST_CASE("every reader gets the rules of HotSpot's code back") {
  const CapturedJdk jdk = GENERATE(from_range(all_captured_jdks()));
  for (const CapturedCode& code : captured_code(jdk)) {
    CAPTURE(jdk.architecture, jdk.version, code.name);
    if (code.kind == OP_CODE_STUB && code.rules().empty()) continue;
    // qemu-user puts code too low for a shadow.
    const uint64_t vma = jdk.architecture == Architecture::kX86_64
                             ? code.vma
                             : 0xffff'0000'0000 + code.vma % (1U << 30);
    check_every_reader(jdk.architecture, vma, code.bytes.size(), code.rules());
  }
}

TEST_CASE("every reader gets any rules back") {
  const auto architecture = GENERATE(Architecture::kX86_64, Architecture::kAarch64);
  const unsigned first_register = architecture == Architecture::kX86_64 ? 5 : 29;
  std::mt19937 random(6);
  const auto any_value = [&] {
    const auto source = static_cast<uint16_t>(1 + random() % 3);
    return op_unwind_value{source, static_cast<uint16_t>(first_register + random() % 3),
                           static_cast<int32_t>(random() % 6) * 72 - 144,
                           source == OP_UNWIND_REGISTER ? 0 : uint32_t(random() % 3 * 136)};
  };
  for (int round = 0; round < 40; ++round) {
    RuleList rules;
    uint32_t offset = 0;
    for (int i = 0; i <= round; ++i) {
      rules.push_back(random() % 8 == 0
                          ? op_unwind_rule{offset, {}, {}, {}}
                          : op_unwind_rule{offset, any_value(), any_value(), any_value()});
      offset += 1 + random() % (uint32_t{1} << random() % 19);
    }
    check_every_reader(architecture, kVma + random(), offset, rules);
  }
}

TEST_CASE("the stated buffer size holds the longest rules") {
  RuleList rules;
  for (uint32_t i = 0; i < 100; ++i) {
    const op_unwind_value longest = {OP_UNWIND_INDIRECT, 15, INT32_MIN + int32_t(i), UINT32_MAX};
    rules.push_back({i << 17, longest, longest, longest});
    rules.back().stack_pointer.reg = 14;
    REQUIRE(Table(kVma, 100 << 17, rules).error == 0);
  }
}

TEST_CASE("the encoder refuses what it cannot encode") {
  const auto changed = [](auto change) {
    RuleList rules = {kAfterCall, kAfterCall};
    rules[1].begin = 4;
    change(rules);
    return Table(kVma, 8, rules).error;
  };
  CHECK(changed([](RuleList&) {}) == 0);
  CHECK(changed([](RuleList& r) { r.clear(); }) == EINVAL);
  CHECK(changed([](RuleList& r) { r[0].begin = 1; }) == EINVAL);
  CHECK(changed([](RuleList& r) { r[1].begin = 0; }) == EINVAL);
  CHECK(changed([](RuleList& r) { r[1].begin = 8; }) == EINVAL);
  CHECK(changed([](RuleList& r) { r[1].return_address.reg = 16; }) == EINVAL);
  CHECK(changed([](RuleList& r) { r[1].frame_pointer.source = 4; }) == EINVAL);
  CHECK(changed([](RuleList& r) { r[1].stack_pointer.addend = 8; }) == EINVAL);
  CHECK(Table(UINT64_MAX - 4, 8, {kAfterCall}).error == EINVAL);
  CHECK(Table(kVma, OP_MAX_CODE_SIZE + 1, {kAfterCall}).error == E2BIG);

  const size_t needed = Table(kVma, 8, {kAfterCall}).bytes.size();
  op_unwind_table table{};
  std::vector<uint8_t> buffer(needed);
  CHECK(op_encode_unwind_table(kVma, 8, &kAfterCall, 1, buffer.data(), needed, &table) == -1);
  CHECK(errno == EINVAL);
  table.size = sizeof table;
  for (size_t size = 1; size < needed; ++size) {
    std::vector<uint8_t> short_buffer(size);
    REQUIRE(op_encode_unwind_table(kVma, 8, &kAfterCall, 1, short_buffer.data(), size, &table) < 0);
    REQUIRE(errno == ERANGE);
  }
  CHECK(table.data == nullptr);
  CHECK(op_encode_unwind_table(kVma, 8, &kAfterCall, 1, buffer.data(), needed, &table) == 0);
}

TEST_CASE("HotSpot's code can lie back to back without its shadows touching") {
  const CapturedJdk jdk = GENERATE(from_range(all_captured_jdks()));
  uint64_t vma = kVma;
  uint64_t previous_end = opagent::kShadowBegin;
  for (const CapturedCode& code : captured_code(jdk)) {
    if (code.rules().empty()) continue;
    // With the smallest function there is in between.
    for (const Table& table : {Table(vma, code.bytes.size(), code.rules(), jdk.architecture),
                               Table(vma + code.bytes.size(), 1, {kAfterCall})}) {
      CHECK(table.fields.shadow_vma >= previous_end);
      previous_end = table.shadow_end();
    }
    vma += code.bytes.size() + 1;
  }
  CHECK(previous_end < opagent::kShadowEnd);
}

TEST_CASE("reused addresses reuse their shadows and no others") {
  std::mt19937 random(6);
  const uint64_t begin = place_shadow(kVma, 1, 0);
  const uint64_t end = place_shadow(kVma + 4096, 1, 0);
  for (int round = 0; round < 1000; ++round) {
    const uint64_t offset = random() % 4096;
    const Table table(kVma + offset, 1 + random() % (4096 - offset), {kAfterCall});
    REQUIRE(table.fields.shadow_vma >= begin);
    REQUIRE(table.shadow_end() <= end);
  }
}

TEST_CASE("code whose address looks like its shadow's in 32 bits is still found") {
  uint64_t vma = kVma;
  while (static_cast<uint32_t>(vma - place_shadow(vma, 1, 0)) > 600) ++vma;
  check_every_reader(Architecture::kX86_64, vma, 1000, {kAfterCall});
}

TEST_CASE("without room for a shadow the table stays in the file") {
  const Table low(0x4000'0000, 64, {kAfterCall});
  CHECK(low.error == 0);
  CHECK(low.fields.shadow_vma == 0);
  CHECK(low.fields.mapped_size == 0);
  CHECK(place_shadow(kVma, 1, 4096) == 0);
}

}  // namespace
}  // namespace jitagent::test
