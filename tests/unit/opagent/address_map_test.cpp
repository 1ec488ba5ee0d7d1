// The ordered map of live code, against a model.

#include "libopagent/address_map.h"

#include <map>
#include <random>

#include "tests/support/catch.h"

TEST_CASE("the address map agrees with std::map") {
  std::mt19937_64 random(GENERATE(1, 2, 3));
  jitagent::opagent::AddressMap<uint64_t> map;
  std::map<uint64_t, uint64_t> model;
  for (uint64_t step = 0; step < 20000; ++step) {
    const uint64_t address = step < 500 ? 4 * step : random() % 3000;
    const bool growing = step / 5000 % 2 == 0;
    if (step < 500 || random() % 10 < (growing ? 8U : 1U)) {
      map.put(address, step);
      model[address] = step;
    } else {
      map.erase(address);
      model.erase(address);
    }
    const uint64_t probe = random() % 2 == 0 ? random() % 3100 : address + random() % 9 - 4;
    const auto above = model.upper_bound(probe);
    const auto* found = map.at_or_below(probe);
    const bool agree = above == model.begin()
                           ? found == nullptr
                           : found && found->address == std::prev(above)->first &&
                                 found->value == std::prev(above)->second;
    const auto* next = map.above(probe);
    const bool agree_above =
        above == model.end() ? next == nullptr : next && next->address == above->first;
    if (!agree || !agree_above || map.size() != model.size()) FAIL("step " << step);
  }
  std::map<uint64_t, uint64_t> visited;
  map.for_each([&](const auto& entry) { visited[entry.address] = entry.value; });
  CHECK(visited == model);
}
