#include "agent/jvmti/smap.h"

#include "tests/support/catch.h"

namespace jitagent::jvmti {
namespace {

std::string mapped(std::string_view text, std::string_view own_path, uint32_t line) {
  const std::optional<Smap> smap = Smap::parse(text, own_path);
  if (!smap) return "no map";
  const Smap::Position position = smap->map(line);
  return (position.file != nullptr ? position.file : "own") + (":" + std::to_string(position.line));
}

constexpr std::string_view kKotlinMap =
    "SMAP\nA.kt\nKotlin\n*S Kotlin\n*F\n+ 1 A.kt\np/AKt\n+ 2 _Collections.kt\n"
    "kotlin/collections/CollectionsKt___CollectionsKt\n+ 3 fake.kt\nkotlin/jvm/internal/FakeKt\n"
    "*L\n1#1,17:1\n1557#2:18\n1628#2,3:19\n1#3:22\n4#1:23\n1#3:24\n"
    "*S KotlinDebug\n*F\n+ 1 A.kt\np/AKt\n*L\n9#1:18\n9#1:19,3\n7#1:22\n*E\n";

TEST_CASE("Kotlin's lines past the end of the file go to their inline functions") {
  CHECK(mapped(kKotlinMap, "p/A.kt", 17) == "own:17");
  CHECK(mapped(kKotlinMap, "p/A.kt", 18) == "kotlin/collections/_Collections.kt:1557");
  CHECK(mapped(kKotlinMap, "p/A.kt", 21) == "kotlin/collections/_Collections.kt:1630");
  CHECK(mapped(kKotlinMap, "p/A.kt", 22) == "own:7");
  CHECK(mapped(kKotlinMap, "p/A.kt", 23) == "own:4");
  CHECK(mapped(kKotlinMap, "p/A.kt", 24) == "own:0");
}

TEST_CASE("a JSP's lines may take several of Java each, and boilerplate keeps its own") {
  const std::string text =
      "SMAP\r\nindex_jsp.java\r\nJSP\r\n*S JSP\r\n*F\r\n+ 0 index.jsp\r\nindex.jsp\r\n"
      "+ 1 top.jspf\r\nWEB-INF/top.jspf\r\n*L\r\n1,3:110,2\r\n4:116,0\r\n7#1:116\r\n8:117,4\r\n*E";
  const auto at = [&](uint32_t line) {
    return mapped(text, "org/apache/jsp/index_jsp.java", line);
  };
  CHECK(at(109) == "own:109");
  CHECK(at(111) == "index.jsp:1");
  CHECK(at(115) == "index.jsp:3");
  CHECK(at(116) == "WEB-INF/top.jspf:7");
  CHECK(at(120) == "WEB-INF/top.jspf:8");
  CHECK(at(121) == "own:121");
}

TEST_CASE("a map that is cut or garbled is none") {
  for (size_t size = 0; size + 1 < kKotlinMap.size(); ++size) {
    REQUIRE(mapped(kKotlinMap.substr(0, size), "p/A.kt", 18) == "no map");
  }
  CHECK(mapped("SMAP\nA\nX\n*S X\n*F\n1 B\n*L\n99999999999#1:1\n*E\n", "A", 1) == "no map");
  CHECK(mapped("SMAP\nA\nX\n*S X\n*F\n1 B\n*L\n5#2:1\n*E\n", "A", 1) == "own:0");
}

}  // namespace
}  // namespace jitagent::jvmti
