// Words a cure for the program that the user really ran. Every flag stands in a command of its own
// between backticks, so that a test can try it.
#pragma once

#include <string>
#include <string_view>

#include "tools/attribute/load.h"
#include "tools/events/description.h"

namespace jitagent::attribute {

class Cures {
 public:
  Cures(const events::Description& recording, const LoadOptions& options);

  bool recorded_by_jitagent() const { return recorded_by_jitagent_; }

  // "`perf record -g`" or "`jitagent record --stacks fp`".
  std::string record_with(std::string_view perf_flags, std::string_view our_flags) const;
  // For a cure that reads the recording again, which `jitagent record` does not leave by default.
  std::string on_reading(std::string_view cure) const;

 private:
  bool recording_is_temporary_;
  bool recorded_by_jitagent_;
};

}  // namespace jitagent::attribute
