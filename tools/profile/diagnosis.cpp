#include "tools/profile/diagnosis.h"

#include <fmt/core.h>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::profile {

std::string describe_counts(const Diagnosis& diagnosis) {
  std::string text =
      fmt::format("{} read = {} attributed + {} unresolved + {} skipped; {} lost by perf\n",
                  counted(diagnosis.read, "sample"), with_commas(diagnosis.attributed),
                  with_commas(diagnosis.unresolved), with_commas(diagnosis.skipped),
                  with_commas(diagnosis.lost));
  const size_t width = with_commas(diagnosis.read).size();
  const auto add_line = [&](uint64_t samples, std::string_view outcome, std::string_view reason) {
    text += fmt::format("{:>{}} {}: {}\n", with_commas(samples), width, outcome, reason);
  };
  if (diagnosis.late > 0) {
    add_line(diagnosis.late, "attributed", "in code that was announced just afterwards");
  }
  for (const Reason& reason : diagnosis.doubtful_reasons) {
    add_line(reason.samples, "attributed, perhaps wrongly", reason.text);
  }
  for (const Reason& reason : diagnosis.unresolved_reasons) {
    add_line(reason.samples, "unresolved", reason.text);
  }
  for (const Reason& reason : diagnosis.skipped_reasons) {
    add_line(reason.samples, "skipped", reason.text);
  }
  if (diagnosis.unsampled > 0) {
    add_line(diagnosis.unsampled, "added", "for CPU time that no sample saw");
  }
  if (diagnosis.unwound > 0) {
    text += fmt::format("{} unwound = {} whole + {} short\n", counted(diagnosis.unwound, "stack"),
                        with_commas(diagnosis.unwound_to_root),
                        with_commas(diagnosis.unwound - diagnosis.unwound_to_root));
  }
  for (const Reason& reason : diagnosis.short_stack_reasons) {
    add_line(reason.samples, "short", reason.text);
  }
  if (diagnosis.interpreted_frames > 0) {
    text += fmt::format(
        "{} = {} named + {} unnamed\n", counted(diagnosis.interpreted_frames, "interpreted frame"),
        with_commas(diagnosis.interpreted_frames - diagnosis.interpreted_frames_unnamed),
        with_commas(diagnosis.interpreted_frames_unnamed));
  }
  if (diagnosis.missing_callers > 0) {
    text += fmt::format("{} with a missing caller\n", counted(diagnosis.missing_callers, "stack"));
  }
  return text;
}

void print_warnings(const Diagnosis& diagnosis) {
  for (const Warning& warning : diagnosis.warnings) print_warning(warning.text, warning.cure);
}

}  // namespace jitagent::profile
