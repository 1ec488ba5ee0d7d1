#include "tools/attribute/account.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "tools/base/text.h"

namespace jitagent::attribute {
namespace {

constexpr std::array<Wording, kProblemCount> kProblemWordings = {{
    {"", ""},
    {"no_dump", "in generated code of a process that wrote no dump"},
    {"dump_missing", "in generated code whose dump was not found"},
    {"not_in_dump", "in generated code that the dump does not describe"},
    {"before_dump", "in generated code, before its dump was begun"},
    {"dump_ended", "in generated code, after its dump was closed or lost records"},
    {"ambiguous", "at reused addresses, with no common clock to tell the owners apart"},
    {"file_missing", "in files that were not found"},
    {"file_differs", "in files that are not the recorded ones"},
    {"no_symbol", "in files with no symbol for the address"},
    {"no_kernel_symbols", "in the kernel, whose symbols are not available"},
    {"unmapped", "at addresses with no recorded mapping"},
    {"hypervisor", "in the hypervisor"},
    {"guest", "in a virtual machine's guest"},
}};

// Late samples have a count of their own.
constexpr std::array<Wording, kDoubtCount> kDoubtWordings = {{
    {"", ""},
    {"", ""},
    {"dump_incomplete", "by a dump that had broken off before"},
    {"perf_map_reused", "at addresses to which a perf map gives several names"},
}};

constexpr std::array<Wording, kSkipCount> kSkipWordings = {{
    {"", ""},
    {"other_event", "of other events"},
    {"other_time", "outside --from and --to"},
    {"other_process", "of other processes"},
    {"other_thread", "of other threads"},
    {"malformed", "malformed"},
}};

constexpr std::array<Wording, kUnwoundCount - 1> kShortStackWordings = {{
    {"", ""},
    {"stack_copy", "cut by the size of perf's stack copy"},
    {"stack_unreadable", "the kernel could not copy all of the stack"},
    {"no_jit_rule", "in generated code with no unwinding table or frame pointer"},
    {"no_native_rule", "in native code with no unwinding table or frame pointer"},
    {"implausible", "at a caller that cannot be right"},
    {"unsupported", "of an architecture that cannot be unwound"},
}};

// Leaves out the first count, which is of the samples that need no reason. Returns the sum.
uint64_t list_reasons(std::span<const uint64_t> counts, std::span<const Wording> wordings,
                      std::vector<profile::Reason>& reasons) {
  uint64_t sum = 0;
  for (size_t i = 1; i < wordings.size(); ++i) {
    if (counts[i] > 0) reasons.push_back({wordings[i].code, wordings[i].text, counts[i]});
    sum += counts[i];
  }
  return sum;
}

void count_chain(const events::CallChain& chain, const StackFacts& facts, RuntimeAccount& account) {
  ++account.chains;
  account.lacking_callers += facts.lacks_caller;
  account.lacking_frame_pointers += facts.lacks_frame_pointers;
  const bool ends_in_generated = facts.rooting == Rooting::kGeneratedAlone;
  account.through_generated += ends_in_generated || facts.rooting == Rooting::kGeneratedBelowNative;
  account.ending_in_generated += ends_in_generated;
  if (facts.looped) return;
  if (chain.recorded_depth > account.greatest_depth) {
    account.greatest_depth = chain.recorded_depth;
    account.deepest = account.deepest_ending_in_generated = 0;
  }
  if (chain.recorded_depth == account.greatest_depth) {
    ++account.deepest;
    account.deepest_ending_in_generated += ends_in_generated;
  }
}

void warn_of_recording(const Evidence& evidence, std::vector<profile::Warning>& warnings) {
  const events::PassSummary& summary = evidence.summary;
  for (const Error& damage : summary.damage) {
    warnings.push_back({"recording_damaged", damage.what(), damage.cure()});
  }
  if (const uint64_t lost = summary.lost_samples) {
    warnings.push_back(
        {"samples_lost",
         fmt::format("perf lost {} ({}% of all)", counted(lost, "sample"),
                     std::lround(100 / (1 + static_cast<double>(summary.samples) /
                                                static_cast<double>(lost)))),
         evidence.cures.recorded_by_jitagent()
             ? "Record at a lower frequency: `jitagent record -F HZ`."
             : "Record at a lower frequency, or with larger buffers: `perf record -F HZ -m 8M`."});
  }
  if (evidence.recording.has_hardware_trace) {
    warnings.push_back({"hardware_trace", "the recording's hardware trace was not decoded",
                        "`perf inject --itrace` makes samples of it."});
  }
  if (summary.samples == 0) {
    warnings.push_back({"no_samples", "the recording holds no samples",
                        fmt::format("Record for longer, or at a higher frequency: {}.",
                                    evidence.cures.record_with("-F HZ", "-F HZ"))});
  }
}

}  // namespace

const Wording& wording_of(Problem problem) {
  return kProblemWordings[static_cast<size_t>(problem)];
}

void Account::count(const runtimes::Runtime& runtime, const events::Sample& sample,
                    const events::CallChain& chain, Unwound unwound, const StackFacts& facts) {
  ++problems[facts.problem];
  ++doubts[facts.doubt];
  if (facts.problem != Problem::kNone) ++problems_by_site[facts.site];
  for (unsigned rest = facts.problems; rest != 0; rest &= rest - 1) {
    ++stacks_with_problems.values[std::countr_zero(rest)];
  }
  deferred_chains += chain.user_part_deferred;
  stack_copy_size = std::max(stack_copy_size, sample.user_stack_room);

  auto own = std::ranges::find(runtimes, &runtime, &RuntimeAccount::runtime);
  if (own == runtimes.end()) own = runtimes.insert(own, {&runtime});
  own->without_dump += facts.problem == Problem::kNoDump;
  ++own->unwound[unwound];
  if (chain.recorded_depth != 0) count_chain(chain, facts, *own);
}

profile::Diagnosis diagnose(const Evidence& evidence) {
  Account totals = evidence.account;
  totals.skipped[Skip::kMalformed] = evidence.summary.malformed_samples;

  profile::Diagnosis diagnosis;
  diagnosis.read = evidence.summary.samples + evidence.summary.malformed_samples;
  diagnosis.attributed = totals.problems[Problem::kNone];
  diagnosis.unresolved =
      list_reasons(totals.problems.values, kProblemWordings, diagnosis.unresolved_reasons);
  diagnosis.skipped = list_reasons(totals.skipped.values, kSkipWordings, diagnosis.skipped_reasons);
  diagnosis.late = std::exchange(totals.doubts[Doubt::kLate], 0);
  diagnosis.doubtful =
      list_reasons(totals.doubts.values, kDoubtWordings, diagnosis.doubtful_reasons);
  diagnosis.lost = evidence.summary.lost_samples;

  Counts<Unwound, kUnwoundCount> unwound;
  for (const RuntimeAccount& each : totals.runtimes) {
    diagnosis.missing_callers += each.lacking_callers;
    for (size_t i = 0; i < kUnwoundCount; ++i) unwound.values[i] += each.unwound.values[i];
  }
  diagnosis.unwound_to_root = unwound[Unwound::kToRoot];
  diagnosis.unwound = diagnosis.unwound_to_root + list_reasons(unwound.values, kShortStackWordings,
                                                               diagnosis.short_stack_reasons);

  warn_of_recording(evidence, diagnosis.warnings);
  warn_of_names(evidence, diagnosis);
  warn_of_stacks(evidence, diagnosis);
  return diagnosis;
}

}  // namespace jitagent::attribute
