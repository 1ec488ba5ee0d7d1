// Several profiles as one.
#pragma once

#include <vector>

#include "tools/profile/profile.h"

namespace jitagent::profile {

// Whether the periods of two events may be added or compared: "cpu" and "cpu-clock:u" may.
bool measure_the_same(const Event& a, const Event& b);

// Functions are joined by identity_of(), so the result has no addresses and no code events. The
// parts keep their places on the wall clock if all know it, and otherwise follow one another.
Profile merge(std::vector<Profile> parts);

}  // namespace jitagent::profile
