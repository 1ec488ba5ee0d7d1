// Reading HotSpot's memory, where that is not as it should be.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <numeric>
#include <random>

#include "agent/jvmti/hotspot/class_reader.h"
#include "agent/jvmti/hotspot/header_finder.h"
#include "tests/support/catch.h"

namespace jitagent::jvmti::hotspot {
namespace {

uintptr_t address_in_vm(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Readable pages between two that are not.
class FencedPages {
 public:
  explicit FencedPages(size_t count) : size_(count * page_) {
    mapping_ = static_cast<char*>(
        mmap(nullptr, size_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(begin(), size_, PROT_READ | PROT_WRITE) == 0);
  }
  FencedPages(const FencedPages&) = delete;
  FencedPages& operator=(const FencedPages&) = delete;
  ~FencedPages() { munmap(mapping_, size_ + 2 * page_); }

  char* begin() const { return mapping_ + page_; }
  char* end() const { return begin() + size_; }

 private:
  size_t page_ = getpagesize();
  size_t size_;
  char* mapping_;
};

TEST_CASE("a read of the JVM's memory fails where a load would crash, and the next one works") {
  const FencedPages pages(64);
  std::iota(pages.begin(), pages.end(), 0);
  VmMemory memory;
  CHECK_FALSE(memory.read<int>(0));
  CHECK_FALSE(memory.read<int>(UINTPTR_MAX - 1));
  CHECK_FALSE(memory.read<int>(address_in_vm(pages.end() - 2)));

  // More pieces than one system call takes, and more bytes than a pipe holds.
  std::vector<iovec> pieces;
  for (char* at = pages.begin(); at != pages.end(); at += 32) pieces.push_back({at, 32});
  std::vector<iovec> with_a_bad_one = pieces;
  with_a_bad_one[5000].iov_base = pages.end();
  std::vector<char> copy;
  CHECK_FALSE(memory.gather(with_a_bad_one, copy));
  REQUIRE(memory.gather(pieces, copy));
  CHECK(std::equal(copy.begin(), copy.end(), pages.begin(), pages.end()));

  std::memcpy(pages.end() - 5, "last", 5);
  CHECK(memory.read_name(address_in_vm(pages.end() - 5)) == "last");
}

TEST_CASE("the search for a body's header crosses pages, and stops at unreadable ones") {
  struct Header {
    const char* name;
    uint32_t code_offset;
    int32_t entry_bci;
    uint8_t level;
  };
  const FencedPages pages(8);
  HeaderFinder finder({offsetof(Header, name), offsetof(Header, code_offset), false,
                       offsetof(Header, level), offsetof(Header, entry_bci)},
                      false);
  const auto tier_with = [&](uint32_t header_offset, uint32_t code_offset, const char* name) {
    std::fill(pages.begin(), pages.end(), 0);
    const Header header{name, code_offset - header_offset, 7, 2};
    std::memcpy(pages.begin() + header_offset, &header, sizeof header);
    const BodyFacts facts = finder.describe(address_in_vm(pages.begin() + code_offset), 16);
    return std::string(facts.tier_name != nullptr ? facts.tier_name : "none");
  };
  CHECK(tier_with(64, 320, "nmethod") == "C1 level 2 OSR");
  CHECK(tier_with(4088, 4224, "nmethod") == "C1 level 2 OSR");
  CHECK(tier_with(0, 5 * 4096, "native nmethod") == "native wrapper");
  CHECK(tier_with(64, 9000, "adapter") == "none");
  CHECK(tier_with(64, 320, pages.end()) == "none");
}

TEST_CASE("a body ends where its header says, unless that cannot be") {
  struct Header {
    const char* name = "nmethod";
    uint32_t code_offset = 256;
    int32_t entry_bci = -1;
    int32_t level = 4;
    int32_t size = 1000;
    int32_t code_end = 0;
  };
  const FencedPages pages(1);
  HeaderFinder finder({offsetof(Header, name), offsetof(Header, code_offset), false,
                       offsetof(Header, level), offsetof(Header, entry_bci),
                       BlobExtentFields{offsetof(Header, size), offsetof(Header, code_end)}},
                      false);
  const auto size_with = [&](const Header& header) {
    std::memcpy(pages.begin(), &header, sizeof header);
    return finder.describe(address_in_vm(pages.begin() + header.code_offset), 64).code_size;
  };
  CHECK(size_with({.code_end = 400}) == 144);
  CHECK(size_with({.code_end = 1000}) == 744);
  CHECK(size_with({.code_end = 1008}) == 64);
  CHECK(size_with({.code_end = 300}) == 64);
  CHECK(size_with({.code_end = -8}) == 64);
  CHECK(size_with({.name = "adapter", .code_end = 400}) == 64);
}

TEST_CASE("a class whose structures are damaged gives its methods or none") {
  struct Symbol {
    uint16_t length;
    char body[6];
  };
  struct ConstMethod {
    const void* pool;
    uint32_t words = 5;
    uint16_t flags = 1, code_size = 4, name = 0, signature = 1, unused[2] = {};
    uint8_t rest[16] = {1, 2, 3, 4, 7, 255, 7, 4};  // bytecode; line 7 at 0; line 5 at 3
  };
  struct World {
    Symbol name{1, "f"}, signature{3, "()V"};
    const void* pool[2] = {&name, &signature};
    ConstMethod const_method{pool};
    const void* method[2] = {&const_method, nullptr};
    uintptr_t array[2] = {1, address_in_vm(method)};
  };
  const ClassFields fields{0, 0, 0, 0, 8, 0, 8, 24, 8, 0, 12, 14, 16, 18, 1, 0, 0, 2};
  ClassReader reader(fields);
  std::vector<op_bytecode_line> rows;
  {
    const World world;
    REQUIRE(reader.read_methods({0, address_in_vm(world.array)}));
    CHECK(reader.methods().at(0).name == "f");
    CHECK(reader.methods().at(0).bytecode_address == address_in_vm(world.const_method.rest));
    REQUIRE(decode_line_table(reader.methods().at(0).line_table, 21, rows));
    CHECK((rows.size() == 2 && rows[1].offset == 3 && rows[1].line == 5));
  }
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    World world;
    reinterpret_cast<char*>(&world)[random() % sizeof world] = static_cast<char>(random());
    refused += reader.read_methods({0, address_in_vm(world.array)}) ? 0 : 1;
    for (const VmMethod& method : reader.methods()) {
      REQUIRE(method.descriptor.starts_with('('));
      decode_line_table(method.line_table, 21, rows);
    }
  }
  CHECK(refused > 500);
}

}  // namespace
}  // namespace jitagent::jvmti::hotspot
