// Narrows a finished profile to the samples and frames that the user asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace jitagent::profile {

struct Selection {
  bool needs_stacks() const { return own_code || !includes.empty() || !excludes.empty(); }

  // A pattern is a part of a function's name, and may hold * and ?. A sample stays if its
  // stack matches one of `includes` (when there are any) and none of `excludes`.
  std::vector<std::string> includes;
  std::vector<std::string> excludes;
  std::optional<ThreadState> state;
  // Afterwards, only managed frames stay. A stack that has none becomes one frame that says so.
  bool own_code = false;
};

// Throws an Error when nothing would be left.
void select(Profile& profile, const Selection& selection);

// Sets the events' and threads' sums from the samples, and drops threads and processes without any.
void recount(Profile& profile);

}  // namespace jitagent::profile
