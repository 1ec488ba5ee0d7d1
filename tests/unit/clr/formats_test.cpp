#include <cstring>
#include <random>

#include "agent/clr/formats/portable_pdb.h"
#include "agent/clr/source_lines.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"
#include "tests/unit/clr/assembly_bytes.h"

namespace jitagent::clr::test {
namespace {

using Points = std::vector<SequencePoint>;

constexpr char kId[] = "0123456789abcdefWXYZ";
constexpr uint32_t kMethod = make_token(Table::kMethodDef, 1);

std::string pdb_with(uint16_t document, const std::string& points, bool wide_heaps = false) {
  MetadataBuilder builder(wide_heaps);
  builder.add_document("src", "A.cs");
  builder.add_document("gen", "Größe.cs");
  builder.add_sequence_points(document, points);
  return builder.build(kId);
}

Points points_of(const std::string& file) {
  return PortablePdb::parse(bytes_of(file)).value().sequence_points(kMethod);
}

// IL 0 on line 10, 4 hidden, 6 on line 12 and 9 on line 11.
std::string loop_points() {
  return raw({0, /**/ 0, 0, 5, 10, 1, /**/ 4, 0, 0, /**/ 2, 1, 0x7F, 4, 0, /**/ 3, 0, 5, 0x7F, 0});
}

std::string text_of(const std::vector<debug_line_info>& entries) {
  std::string text;
  for (const debug_line_info& entry : entries) {
    text += std::to_string(entry.vma) + '=' + (entry.filename ? std::to_string(entry.lineno) : "-");
    text += ' ';
  }
  return text;
}

TEST_CASE("compressed numbers match the examples of ECMA-335") {
  const auto plain = [](const std::string& bytes) { return Cursor(bytes_of(bytes)).compressed(); };
  CHECK(plain(raw({0x7F})) == 0x7F);
  CHECK(plain(raw({0xAE, 0x57})) == 0x2E57);
  CHECK(plain(raw({0xDF, 0xFF, 0xFF, 0xFF})) == 0x1FFFFFFF);

  const auto with_sign = [](const std::string& bytes) {
    return Cursor(bytes_of(bytes)).compressed_signed();
  };
  CHECK(with_sign(raw({0x06})) == 3);
  CHECK(with_sign(raw({0x7B})) == -3);
  CHECK(with_sign(raw({0x01})) == -64);
  CHECK(with_sign(raw({0x80, 0x01})) == -8192);
  CHECK(with_sign(raw({0xC0, 0x00, 0x00, 0x01})) == -268435456);

  const std::string bad = GENERATE(raw({}), raw({0x80}), raw({0xC0, 1, 2}), raw({0xE0, 1, 2, 3}));
  Cursor cursor(bytes_of(bad));
  CHECK(cursor.compressed() == 0);
  CHECK_FALSE(cursor.ok());
}

TEST_CASE("a PDB gives its id, paths and visible sequence points") {
  const std::string file = pdb_with(1, loop_points(), GENERATE(false, true));
  const PortablePdb pdb = PortablePdb::parse(bytes_of(file)).value();
  CHECK(pdb.sequence_points(kMethod) == Points{{0, 10, 1}, {6, 12, 1}, {9, 11, 1}});
  CHECK(pdb.sequence_points(kMethod + 1).empty());
  CHECK(pdb.document_path(1) == "/src/A.cs");
  CHECK(pdb.document_path(2) == "/gen/Größe.cs");
  CHECK(pdb.document_path(3).empty());

  PdbId id;
  std::memcpy(id.data(), kId, id.size());
  CHECK(pdb.has_id(id));
  ++id.back();
  CHECK_FALSE(pdb.has_id(id));
}

TEST_CASE("a method can span documents, and start with hidden code") {
  const std::string points =
      raw({0, 2, /**/ 0, 0, 0, /**/ 1, 0, 5, 7, 1, /**/ 0, 1, 2, 0, 5, 6, 0});
  CHECK(points_of(pdb_with(0, points)) == Points{{1, 7, 2}, {3, 10, 1}});
}

TEST_CASE("the C# compiler's PDB gives the lines of its source") {
  const std::string file = jitagent::test::read_file(JITAGENT_FIXTURES "/dotnet/Lines.pdb");
  const PortablePdb pdb = PortablePdb::parse(bytes_of(file)).value();
  const auto positions = [&](uint32_t method) {
    std::string text;
    for (const SequencePoint& point : pdb.sequence_points(method)) {
      text += pdb.document_path(point.document) + ':' + std::to_string(point.line) + ' ';
    }
    return text;
  };
  CHECK(positions(kMethod) ==
        "/src/Lines.cs:6 /src/Lines.cs:7 /src/Lines.cs:7 /src/Lines.cs:9 /src/Lines.cs:7 "
        "/src/Lines.cs:11 ");
  CHECK(positions(kMethod + 1) == "/src/Lines.cs:16 /src/Größe.razor:70000 /src/Lines.cs:20 ");
}

TEST_CASE("damaged sequence points give none rather than wrong ones") {
  CHECK(points_of(pdb_with(1, loop_points() + raw({1, 0}))).empty());
  CHECK(points_of(pdb_with(1, loop_points() + raw({1, 0, 5, 0x01, 0}))).empty());  // line -53
  CHECK(points_of(pdb_with(1, loop_points() + raw({0, 3, 1, 0, 5, 0, 0}))).empty());
  CHECK(points_of(pdb_with(9, loop_points())).empty());
}

TEST_CASE("a PDB cut anywhere is refused") {
  const std::string file = pdb_with(1, loop_points());
  for (size_t size = 0; size < file.size(); ++size) {
    const std::vector<uint8_t> cut(file.data(), file.data() + size);
    CHECK_FALSE(PortablePdb::parse(cut));
  }
}

TEST_CASE("whatever a damaged PDB holds, its answers keep their promises") {
  std::mt19937 random(7);
  const std::string good = pdb_with(1, loop_points());
  int answered = 0;
  for (int round = 0; round < 3000; ++round) {
    std::vector<uint8_t> file(good.begin(), good.end());
    for (int i = 0; i < 3; ++i) file[random() % file.size()] = random();
    const auto pdb = PortablePdb::parse(file);
    if (!pdb) continue;
    int64_t previous = -1;
    for (const SequencePoint& point : pdb->sequence_points(kMethod)) {
      ++answered;
      REQUIRE(std::exchange(previous, point.il_offset) < point.il_offset);
      REQUIRE(pdb->document_path(point.document).size() <= PortablePdb::kMaxPathLength);
    }
  }
  CHECK(answered > 1000);
}

TEST_CASE("metadata gives methods their types and types their nesting") {
  MetadataBuilder builder(GENERATE(false, true));
  const uint32_t outer = builder.add_type("Shop", "Cart`1");
  const uint32_t first = builder.add_method("First", "sig");
  builder.add_type("", "WithoutMethods");
  const uint32_t inner = builder.add_type("", "Line");
  const uint32_t second = builder.add_method("Second", "");
  builder.add_row(Table::kNestedClass, little(token_row(inner), 2) + little(token_row(outer), 2));
  const std::string bytes = builder.build();
  const Metadata metadata = Metadata::parse(bytes_of(bytes)).value();

  CHECK(metadata.method(first)->name == "First");
  CHECK(metadata.method(first)->owner == outer);
  CHECK(as_text(metadata.method(first)->signature) == "sig");
  CHECK(metadata.method(second)->owner == inner);
  CHECK(metadata.type(outer)->name == "Shop.Cart`1");
  CHECK(metadata.type(outer)->enclosing == 0);
  CHECK(metadata.type(inner)->enclosing == outer);
  CHECK_FALSE(metadata.method(second + 1));
  CHECK_FALSE(metadata.method(outer));
  CHECK_FALSE(metadata.type(inner + 1));
}

TEST_CASE("an image is read in either layout") {
  const auto layout = GENERATE(PeImage::Layout::kFlat, PeImage::Layout::kMapped);
  const std::string bytes = pe_image(layout, "the metadata", kId, "C:\\obj\\App.pdb");
  const PeImage image = PeImage::parse(bytes_of(bytes).data(), layout).value();
  CHECK(as_text(image.metadata()) == "the metadata");
  const PdbReference reference = image.portable_pdb().value();
  CHECK(as_text(reference.id) == kId);
  CHECK(reference.path == "C:\\obj\\App.pdb");
}

TEST_CASE("a debug record that leaves its section is not read") {
  std::string bytes = pe_image(PeImage::Layout::kFlat, "", kId, "App.pdb");
  bytes.replace(bytes.find("WXYZ") + 12, 4, little(0xFFFFFFF0, 4));
  CHECK_FALSE(PeImage::parse(bytes_of(bytes).data(), PeImage::Layout::kFlat)->portable_pdb());
}

TEST_CASE("native code gets the line of its statement") {
  const std::string file = pdb_with(1, loop_points());
  const SourceLines lines(PortablePdb::parse(bytes_of(file)).value(), kMethod,
                          {{kIlProlog, 0, 8},
                           {0, 20, 20},  // optimised away
                           {4, 8, 12},   // hidden
                           {7, 20, 30},
                           {9, 12, 20},
                           {kIlEpilog, 30, 34},
                           {kIlNoMapping, 34, 0}});
  CHECK(text_of(lines.in_extent({1000, 40}, 0)) == "1000=10 1008=10 1012=11 1020=12 1034=- ");

  SECTION("and a cold part goes on where the hot part ends") {
    CHECK(text_of(lines.in_extent({1000, 16}, 0)) == "1000=10 1008=10 1012=11 ");
    CHECK(text_of(lines.in_extent({500, 24}, 16)) == "500=11 504=12 518=- ");
  }
}

}  // namespace
}  // namespace jitagent::clr::test
