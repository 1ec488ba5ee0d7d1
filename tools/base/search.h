#pragma once

#include <cstdint>
#include <span>

namespace jitagent {

// How many of the ascending numbers are at most `limit`. Addresses come in no order, so this avoids
// the branches that std::upper_bound would mispredict.
inline size_t count_up_to(std::span<const uint64_t> numbers, uint64_t limit) {
  if (numbers.empty()) return 0;
  const uint64_t* first = numbers.data();
  for (size_t count = numbers.size(); count > 1; count -= count / 2) {
    first = first[count / 2] <= limit ? first + count / 2 : first;
  }
  return first - numbers.data() + (*first <= limit ? 1 : 0);
}

}  // namespace jitagent
