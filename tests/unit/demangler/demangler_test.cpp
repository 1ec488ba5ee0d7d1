#include "tools/symbols/demangler.h"

#include <future>
#include <vector>

#include "tests/support/catch.h"

namespace jitagent::symbols {
namespace {

// Each level holds the one before it twice.
std::string doubling(std::string name, std::string_view pair, std::string_view levels) {
  for (const char level : levels) name += std::string(pair) + "IS" + level + "_S" + level + "_E";
  return name;
}

TEST_CASE("both of Rust's manglings are read, without their hashes") {
  CHECK(demangle_cxx("_ZN4core3ptr13drop_in_place17h1a2b3c4d5e6f7089E") ==
        "core::ptr::drop_in_place");
  CHECK(demangle_cxx("_RNvNtCs1234_4shop5price5total") == "shop::price::total");
  CHECK(demangle_cxx("_RNvB_1a").empty());  // refers to itself
}

TEST_CASE("threads stop their own runaway names, and no others") {
  const std::string loud = doubling("_Z1f1AIiiE", "S_", "0123456789ABCDEFGHIJKLMNOPQRSTUV");
  const std::string silent =
      doubling("_Z1fDp1AI1BIiiE", "S0_", "123456789ABCDEFGHIJKLMNOPQRSTUVWXY") + "E";
  const auto work = [&] {
    std::string results = demangle_cxx(loud) + demangle_cxx(silent);
    for (int i = 0; i < 1000 && results.empty(); ++i) {
      if (demangle_cxx("_ZNSt6vectorIiSaIiEE5clearEv") !=
          "std::vector<int, std::allocator<int> >::clear()")
        results = "lost";
    }
    return results;
  };
  std::vector<std::future<std::string>> threads(3);
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) CHECK(thread.get().empty());
}

}  // namespace
}  // namespace jitagent::symbols
