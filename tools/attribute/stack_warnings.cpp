// Warns of stacks that are short, or that lack frames.
#include <fmt/core.h>

#include <numeric>

#include "tools/attribute/account.h"
#include "tools/base/proc.h"
#include "tools/base/text.h"

namespace jitagent::attribute {
namespace {

// A few stacks always go wrong. Each warning starts at a percentage of them.
constexpr uint64_t kFewestChainsToJudge = 20;
constexpr uint64_t kBrokenPercent = 25;
constexpr uint64_t kLackingPercent = 5;
constexpr uint64_t kCutPercent = 2;
constexpr uint64_t kNoRulePercent = 10;

class StackWarnings {
 public:
  StackWarnings(const Evidence& evidence, profile::Diagnosis& diagnosis)
      : evidence_(evidence), cures_(evidence.cures), diagnosis_(diagnosis) {}

  void of_depth_limit() {
    uint64_t cut = 0;
    size_t depth = 0;
    for (const RuntimeAccount& each : evidence_.account.runtimes) {
      if (!is_depth_limit(each.greatest_depth)) continue;
      cut += each.deepest;
      depth = each.greatest_depth;
    }
    if (cut == 0) return;
    warn("stacks_cut", fmt::format("perf cut {} at {} frames", counted(cut, "stack"), depth),
         fmt::format("Raise the limit: sudo sysctl kernel.perf_event_max_stack={}",
                     std::max<size_t>(1024, 2 * depth)));
  }

  void of_frame_pointers(const RuntimeAccount& account) {
    const runtimes::Runtime& runtime = *account.runtime;
    const bool cut = is_depth_limit(account.greatest_depth);
    const uint64_t broken =
        account.ending_in_generated - (cut ? account.deepest_ending_in_generated : 0);
    const auto cure = [&](bool frame_pointers_help) {
      const std::string_view keep = frame_pointers_help ? runtime.advice.keep_frame_pointers : "";
      return join({std::string(keep), how_to_unwind(runtime, !keep.empty())}, " ");
    };
    if (runtime.native_code_calls_in && broken >= kFewestChainsToJudge &&
        100 * broken > kBrokenPercent * account.through_generated) {
      warn("no_frame_pointers",
           fmt::format("{}% of the stacks{} through generated code break off there",
                       100 * broken / account.through_generated, of(runtime)),
           cure(true));
    }
    const uint64_t lacking = account.lacking_callers;
    if (lacking >= kFewestChainsToJudge && 100 * lacking >= kLackingPercent * account.chains) {
      warn("missing_callers",
           fmt::format("{}% of the stacks{} lack callers, which frame pointers skipped; they show "
                       "{} in their place",
                       100 * lacking / account.chains, of(runtime), profile::kMissingCaller),
           cure(2 * account.lacking_frame_pointers > lacking));
    }
  }

  void of_unread_stacks() {
    if (evidence_.account.deferred_chains == 0 &&
        std::ranges::none_of(evidence_.recording.events, &events::EventKind::has_lbr_stacks)) {
      return;
    }
    warn("stacks_unread", "user stacks of `--call-graph lbr` and `fp,defer` are not read",
         fmt::format("Record with {} or {}.", cures_.record_with("--call-graph fp", "--stacks fp"),
                     cures_.record_with("--call-graph dwarf", "--stacks unwind")));
  }

  void of_stack_copies() {
    constexpr uint64_t kLargestCopy = 65528;
    const uint64_t cut = in_all_runtimes(Unwound::kCutByCopy);
    if (100 * cut <= kCutPercent * diagnosis_.unwound) return;
    const uint64_t size = evidence_.account.stack_copy_size;
    // The kernel shrinks the largest copy a little, to fit the sample's other fields.
    const bool can_grow = size < kLargestCopy - 4096;
    const std::string larger = fmt::format("dwarf,{}", std::min(4 * size, kLargestCopy));
    warn(
        "stack_copy_too_small",
        fmt::format("perf's stack copy of {} cut {}", counted(size, "byte"), counted(cut, "stack")),
        can_grow ? fmt::format("Record with {}.",
                               cures_.record_with("--call-graph " + larger,
                                                  "--perf-arg=--call-graph=" + larger))
                 : "It cannot be larger. " + how_to_follow_frame_pointers());
  }

  void of_tables(const RuntimeAccount& account) {
    const uint64_t broken = account.unwound[Unwound::kNoJitRule];
    const auto& counts = account.unwound.values;
    const uint64_t tried = std::accumulate(counts.begin(), counts.end(), uint64_t{0}) -
                           account.unwound[Unwound::kNotTried];
    // Code without a name has no table either, and its own warning has the cure.
    const uint64_t nameless = evidence_.account.stacks_with_problems[Problem::kNoDump] +
                              evidence_.account.stacks_with_problems[Problem::kDumpMissing] +
                              evidence_.account.stacks_with_problems[Problem::kBeforeDump] +
                              evidence_.account.stacks_with_problems[Problem::kDumpEnded];
    if (100 * (broken - std::min(broken, nameless)) <= kNoRulePercent * tried) return;
    const std::string_view tables = account.runtime->advice.write_unwinding_tables;
    warn("no_unwinding_tables",
         fmt::format("{}% of the stacks{} break off in generated code", 100 * broken / tried,
                     of(*account.runtime)),
         tables.empty() ? how_to_follow_frame_pointers() : std::string(tables));
  }

  void of_architecture() {
    if (in_all_runtimes(Unwound::kUnsupported) == 0) return;
    warn("cannot_unwind", "only stacks of 64-bit x86 and Arm processes can be unwound",
         how_to_follow_frame_pointers());
  }

 private:
  void warn(const char* code, std::string text, std::string cure) {
    diagnosis_.warnings.push_back({code, std::move(text), std::move(cure)});
  }

  // Says whose stacks are meant, where that is not plain.
  std::string of(const runtimes::Runtime& runtime) const {
    if (evidence_.account.runtimes.size() == 1) return "";
    return &runtime == &runtimes::generic() ? " of native programs"
                                            : fmt::format(" of {}", runtime.name);
  }

  uint64_t in_all_runtimes(Unwound outcome) const {
    uint64_t sum = 0;
    for (const RuntimeAccount& each : evidence_.account.runtimes) sum += each.unwound[outcome];
    return sum;
  }

  bool is_depth_limit(size_t depth) const {
    constexpr size_t kDefaultLimit = 127;
    for (const events::EventKind& event : evidence_.recording.events) {
      if (event.max_stack != 0) return depth == event.max_stack;
    }
    // The recording does not say what the kernel's setting was.
    return depth == kDefaultLimit ||
           kernel_setting("perf_event_max_stack") == static_cast<int64_t>(depth);
  }

  std::string how_to_unwind(const runtimes::Runtime& runtime, bool as_alternative) const {
    // Where `jitagent record` arranges for a dump, it also asks for the tables.
    const bool arranged =
        cures_.recorded_by_jitagent() && !runtime.advice.write_dump_under_record.empty();
    return join({fmt::format("{} the stacks: {}.", as_alternative ? "Or unwind" : "Unwind",
                             cures_.record_with("--call-graph dwarf,32768", "--stacks unwind")),
                 std::string(arranged ? "" : runtime.advice.write_unwinding_tables)},
                " ");
  }

  std::string how_to_follow_frame_pointers() const {
    return fmt::format("Keep frame pointers, and record with {}.",
                       cures_.record_with("-g", "--stacks fp"));
  }

  const Evidence& evidence_;
  const Cures& cures_;
  profile::Diagnosis& diagnosis_;
};

}  // namespace

void warn_of_stacks(const Evidence& evidence, profile::Diagnosis& diagnosis) {
  StackWarnings warnings(evidence, diagnosis);
  warnings.of_depth_limit();
  for (const RuntimeAccount& each : evidence.account.runtimes) warnings.of_frame_pointers(each);
  warnings.of_unread_stacks();
  warnings.of_stack_copies();
  for (const RuntimeAccount& each : evidence.account.runtimes) warnings.of_tables(each);
  warnings.of_architecture();
}

}  // namespace jitagent::attribute
