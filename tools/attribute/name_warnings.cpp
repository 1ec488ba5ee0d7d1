// Warns of samples that have no name, or perhaps a wrong one.
#include <fmt/core.h>

#include <set>

#include "tools/attribute/account.h"
#include "tools/base/text.h"

namespace jitagent::attribute {
namespace {

class NameWarnings {
 public:
  NameWarnings(const Evidence& evidence, profile::Diagnosis& diagnosis)
      : evidence_(evidence), account_(evidence.account), diagnosis_(diagnosis) {}

  void of_dumps() {
    std::set<const jit_code::TimedDump*> seen;
    bool clock_named = false;
    for (const auto& [process, found] : evidence_.locator.dumps()) {
      for (const Error& missing : found.missing) warn("dump_missing", missing);
      for (const jit_code::TimedDump* dump : found.dumps) {
        if (!seen.insert(dump).second) continue;
        for (const Error& damage : dump->dump().warnings()) warn("dump_damaged", damage);
        if (dump->limits().torn_ns != process::kNever) of_tear(*dump);
        if (!dump->clock().is_known() && !std::exchange(clock_named, true)) of_clock(dump->dump());
      }
    }
  }

  void of_files_passed_over() {
    for (const std::string& path : evidence_.locator.files().passed_over_below_symfs()) {
      warn("file_passed_over", path + " was passed over: it is not the build that was recorded",
           "Put the recorded one in its place. `perf buildid-list` shows the ids.");
    }
    // Only where generated code went without names: /tmp is full of old files.
    if (account_.problems[Problem::kNoDump] == 0) return;
    for (const auto& [process, found] : evidence_.locator.dumps()) {
      if (found.passed_over && found.dumps.empty()) warn("file_passed_over", *found.passed_over);
    }
    for (const auto& [process, search] : evidence_.locator.perf_maps()) {
      if (search.passed_over) warn("file_passed_over", *search.passed_over);
    }
  }

  void of_problems() {
    if (account_.problems[Problem::kNoDump] > 0) advise(Problem::kNoDump, how_to_get_dumps());
    if (account_.problems[Problem::kBeforeDump] > 0) {
      advise(Problem::kBeforeDump, "Load the agent first, and then start the recording.");
    }
    if (account_.problems[Problem::kDumpEnded] > 0) {
      advise(Problem::kDumpEnded,
             "Keep the dump's writer running for the whole recording. `jitagent report "
             "--stale-names` shows the last known names, which may be wrong.");
    }
    advise(Problem::kFileMissing,
           "Name a directory that holds them, below their paths: `jitagent report --symfs DIR`.");
    advise(Problem::kFileDiffers,
           "They were rebuilt, upgraded or copied, or were a container's. Name a directory that "
           "holds the right ones, below their paths: `jitagent report --symfs DIR`.");
    advise(Problem::kNoKernelSymbols, how_to_get_kernel_symbols());
    if (const uint64_t count = account_.doubts[Doubt::kReusedInMap]) {
      warn("perf_map_reused",
           fmt::format("{} got the last of several names that a perf map has for the address",
                       counted(count, "sample")),
           "A map has no times, but a dump has. " + how_to_get_dumps(/*for_all=*/true));
    }
  }

 private:
  void warn(const char* code, std::string text, std::string_view cure) {
    diagnosis_.warnings.push_back({code, std::move(text), evidence_.cures.on_reading(cure)});
  }
  void warn(const char* code, const Error& error) { warn(code, error.what(), error.cure()); }

  void of_clock(const jitdump::Dump& dump) {
    Strings cure;
    if (dump.header().clock == jitdump::Clock::kCpuCounter) {
      cure.emplace_back("Start the program without JITDUMP_USE_ARCH_TIMESTAMP.");
    }
    if (evidence_.recording.clock != events::Clock::kMonotonic) {
      cure.emplace_back("Record with `perf record -k 1`.");
    } else if (cure.empty()) {
      cure.emplace_back("Have the program write perf's format, not OProfile's.");
    }
    warn("no_common_clock",
         fmt::format("the recording is not on the clock of {}, so only addresses that had a single "
                     "owner are named",
                     dump.path()),
         join(cure, " "));
  }

  void of_tear(const jit_code::TimedDump& dump) {
    const uint64_t torn_ns = dump.limits().torn_ns;
    const uint64_t whole_ms = (torn_ns - std::min(torn_ns, evidence_.first_ns)) / 1'000'000;
    const std::string seconds = fmt::format("{}.{:03}", whole_ms / 1000, whole_ms % 1000);
    std::string cure = "Report after the program has exited by itself, and so written all of it.";
    if (whole_ms > 0)
      cure += fmt::format(" Or leave the rest out: `jitagent report --to {}`.", seconds);
    warn("dump_incomplete",
         fmt::format("{} breaks off{}: later code has no name, or its address's previous one",
                     dump.dump().path(), whole_ms > 0 ? " after " + seconds + " s" : ""),
         cure);
  }

  std::string how_to_get_dumps(bool for_all = false) const {
    Strings cures;
    for (const RuntimeAccount& each : account_.runtimes) {
      if (each.without_dump == 0 && !for_all) continue;
      const runtimes::Advice& advice = each.runtime->advice;
      const bool arranged =
          evidence_.cures.recorded_by_jitagent() && !advice.write_dump_under_record.empty();
      cures.emplace_back(arranged ? advice.write_dump_under_record : advice.write_dump);
    }
    const std::string cure = join(cures, "\n");
    return cure.empty() ? "Turn on the runtime's jitdump for perf, or have it call libopagent."
                        : cure;
  }

  std::string how_to_get_kernel_symbols() const {
    const std::string& given = evidence_.options.kallsyms;
    if (!given.empty()) {
      return given + " was passed over: it holds no addresses. Copy /proc/kallsyms as root.";
    }
    if (symbols::is_running_kernel(evidence_.locator.kernel())) {
      return "The kernel hides its addresses from this user. Run jitagent as root.";
    }
    return "Give a copy of the recorded machine's /proc/kallsyms, made as root: `jitagent report "
           "--kallsyms FILE`.";
  }

  std::string busiest_images(Problem problem) const {
    constexpr size_t kImagesNamed = 3;
    std::multimap<uint64_t, profile::ImageId, std::greater<>> by_count;
    for (const auto& [key, count] : account_.problems_by_image) {
      if (key.first == problem) by_count.emplace(count, key.second);
    }
    Strings names;
    for (const auto& [count, id] : by_count) {
      const profile::Image& image = evidence_.profile.images[id];
      if (names.size() < kImagesNamed)
        names.push_back(image.path.empty() ? image.name : image.path);
    }
    const size_t more = by_count.size() - names.size();
    return join(names, ", ") + (more == 0 ? "" : fmt::format(" and {} more", more));
  }

  // A file that hardly any sample lies in may still be on every stack.
  void advise(Problem problem, std::string_view cure) {
    const uint64_t samples = account_.problems[problem];
    const uint64_t stacks = account_.stacks_with_problems[problem];
    if (stacks == 0) return;
    const uint64_t percent = 100 * stacks / (diagnosis_.attributed + diagnosis_.unresolved);
    std::string text = fmt::format("{} {}: {}", counted(samples, "sample"),
                                   wording_of(problem).text, busiest_images(problem));
    if (stacks > samples) {
      text += fmt::format("; {} ({}%) {}", counted(stacks, "stack"), percent,
                          diagnosis_.unwound > 0 && problem != Problem::kNoKernelSymbols
                              ? "lose their callers there"
                              : "have nameless frames");
    }
    if (samples == 0) {
      text = fmt::format("{} ({}%) have frames {}: {}", counted(stacks, "stack"), percent,
                         wording_of(problem).text, busiest_images(problem));
    }
    warn(wording_of(problem).code, text, cure);
  }

  const Evidence& evidence_;
  const Account& account_;
  profile::Diagnosis& diagnosis_;
};

}  // namespace

void warn_of_names(const Evidence& evidence, profile::Diagnosis& diagnosis) {
  NameWarnings warnings(evidence, diagnosis);
  warnings.of_dumps();
  warnings.of_files_passed_over();
  warnings.of_problems();
}

}  // namespace jitagent::attribute
