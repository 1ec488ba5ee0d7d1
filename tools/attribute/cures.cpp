#include "tools/attribute/cures.h"

#include <fmt/core.h>

#include "tools/base/text.h"

namespace jitagent::attribute {

Cures::Cures(const events::Description& recording, const LoadOptions& options)
    : recording_is_temporary_(options.recorder == Recorder::kJitagent),
      recorded_by_jitagent_(recording_is_temporary_ ||
                            base_name(recording.command_line.substr(
                                0, recording.command_line.find(' '))) == "jitagent") {}

std::string Cures::record_with(std::string_view perf_flags, std::string_view our_flags) const {
  return recorded_by_jitagent_ ? fmt::format("`jitagent record {}`", our_flags)
                               : fmt::format("`perf record {}`", perf_flags);
}

std::string Cures::on_reading(std::string_view cure) const {
  const bool needs_recording = recording_is_temporary_ && contains(cure, "`jitagent report");
  return fmt::format(
      "{}{}", cure, needs_recording ? "\nThat needs the recording: `jitagent record --keep`." : "");
}

}  // namespace jitagent::attribute
