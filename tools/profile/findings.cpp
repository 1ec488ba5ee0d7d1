#include "tools/profile/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "tools/base/text.h"
#include "tools/symbols/text_tables.h"

namespace jitagent::profile {
namespace {

using attribute::Doubt;
using attribute::Problem;

struct Wording {
  const char* code;
  const char* text;
};

constexpr std::array<Wording, attribute::kProblemCount> kProblemWordings = {{
    {"", ""},
    {"no_dump", "in generated code of a process that wrote no dump"},
    {"dump_missing", "in generated code whose dump was not found"},
    {"not_in_dump", "in generated code that the dump does not describe"},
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
constexpr std::array<Wording, attribute::kDoubtCount> kDoubtWordings = {{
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

constexpr size_t kDefaultStackLimit = 127;
constexpr size_t kImagesNamed = 3;

// Leaf functions without a frame break a few chains even where frame pointers are kept.
constexpr uint64_t kFewestChainsToJudge = 20;
constexpr uint64_t kBrokenShareDivisor = 4;

template <size_t kCount>
uint64_t list_reasons(const std::array<uint64_t, kCount>& counts,
                      const std::array<Wording, kCount>& wordings, std::vector<Reason>& reasons) {
  uint64_t sum = 0;
  for (size_t i = 1; i < kCount; ++i) {
    if (counts[i] > 0) reasons.push_back({wordings[i].code, wordings[i].text, counts[i]});
    sum += counts[i];
  }
  return sum;
}

void warn(Diagnosis& diagnosis, const char* code, const Error& error) {
  diagnosis.warnings.push_back({code, error.what(), error.cure()});
}

void warn_of_recording(const perf_data::Metadata& metadata, const perf_data::PassSummary& summary,
                       Diagnosis& diagnosis) {
  for (const Error& damage : summary.damage) warn(diagnosis, "recording_damaged", damage);
  if (summary.lost_samples > 0) {
    diagnosis.warnings.push_back(
        {"samples_lost", fmt::format("perf lost {}", counted(summary.lost_samples, "sample")),
         "Record at a lower frequency (-F), or with larger buffers (-m 8M)."});
  }
  if (metadata.has_auxtrace) {
    diagnosis.warnings.push_back({"hardware_trace",
                                  "the recording's hardware trace was not decoded",
                                  "`perf inject --itrace` makes samples of it."});
  }
  if (summary.samples == 0) {
    diagnosis.warnings.push_back({"no_samples", "the recording holds no samples",
                                  "Record for longer, or at a higher frequency (-F)."});
  }
}

Warning clock_warning(const jitdump::Dump& dump) {
  const char* cure = "Record with `perf record -k 1`.";
  if (dump.header().clock == jitdump::Clock::kCpuCounter) {
    cure = "Unset JITDUMP_USE_ARCH_TIMESTAMP, and record with `perf record -k 1`.";
  }
  return {"no_common_clock",
          fmt::format("the recording is not on the clock of {}, so only addresses that had a "
                      "single owner are named",
                      dump.path()),
          cure};
}

Warning tear_warning(const attribute::JitDump& dump, uint64_t first_ns) {
  const uint64_t whole_ms = (dump.torn_ns() - std::min(dump.torn_ns(), first_ns)) / 1'000'000;
  const std::string seconds = fmt::format("{}.{:03}", whole_ms / 1000, whole_ms % 1000);
  std::string cure = "Report after the program has exited by itself, and so written all of it.";
  if (whole_ms > 0) cure += fmt::format(" Or leave the rest out with --to {}.", seconds);
  return {"dump_incomplete",
          fmt::format("{} breaks off{}: later code has no name, or its address's previous one",
                      dump.dump().path(), whole_ms > 0 ? " after " + seconds + " s" : ""),
          cure};
}

void warn_of_dumps(const attribute::Locator& locator, uint64_t first_ns, Diagnosis& diagnosis) {
  std::set<const attribute::JitDump*> seen;
  bool clock_named = false;
  for (const auto& [process, found] : locator.dumps()) {
    for (const Error& missing : found.missing) warn(diagnosis, "dump_missing", missing);
    for (const attribute::JitDump* dump : found.dumps) {
      if (!seen.insert(dump).second) continue;
      for (const Error& damage : dump->dump().warnings()) warn(diagnosis, "dump_damaged", damage);
      if (dump->torn_ns() != attribute::kNever) {
        diagnosis.warnings.push_back(tear_warning(*dump, first_ns));
      }
      if (!dump->clock().is_known() && !std::exchange(clock_named, true)) {
        diagnosis.warnings.push_back(clock_warning(dump->dump()));
      }
    }
  }
}

bool is_stack_limit(size_t depth, const perf_data::Metadata& metadata) {
  for (const perf_data::Event& event : metadata.events) {
    if (event.sample_max_stack != 0) return depth == event.sample_max_stack;
  }
  // The recording does not say what the kernel's setting was.
  const std::string setting =
      symbols::read_text_file("/proc/sys/kernel/perf_event_max_stack").value_or("");
  return depth == kDefaultStackLimit || std::to_string(depth) + "\n" == setting;
}

}  // namespace

void Findings::count(const Profile& profile, const CallChain& chain, const BuiltStack& built) {
  ++problems_[static_cast<size_t>(built.problem)];
  ++doubts_[static_cast<size_t>(built.doubt)];
  if (built.problem != Problem::kNone) {
    const FunctionId leaf = profile.frames[profile.stacks[built.stack].frame].function;
    ++problems_by_image_[{built.problem, profile.functions[leaf].image}];
  }
  deferred_chains_ += chain.user_part_deferred;
  if (chain.recorded_depth == 0) return;

  const bool broken = built.rooting == Rooting::kJitAlone;
  jit_chains_ += broken || built.rooting == Rooting::kJitBelowNative;
  broken_jit_chains_ += broken;
  if (built.looped) return;
  if (chain.recorded_depth > greatest_depth_) {
    greatest_depth_ = chain.recorded_depth;
    deepest_chains_ = broken_deepest_chains_ = 0;
  }
  if (chain.recorded_depth == greatest_depth_) {
    ++deepest_chains_;
    broken_deepest_chains_ += broken;
  }
}

Diagnosis Findings::diagnose(const Profile& profile, const perf_data::Metadata& metadata,
                             const perf_data::PassSummary& summary,
                             const attribute::Locator& locator, uint64_t first_ns) const {
  std::array<uint64_t, kSkipCount> skipped = skipped_;
  skipped[static_cast<size_t>(Skip::kMalformed)] = summary.malformed_samples;

  Diagnosis diagnosis;
  diagnosis.read = summary.samples + summary.malformed_samples;
  diagnosis.attributed = with(Problem::kNone);
  diagnosis.unresolved = list_reasons(problems_, kProblemWordings, diagnosis.unresolved_reasons);
  diagnosis.skipped = list_reasons(skipped, kSkipWordings, diagnosis.skipped_reasons);
  std::array<uint64_t, attribute::kDoubtCount> doubts = doubts_;
  diagnosis.late = std::exchange(doubts[static_cast<size_t>(Doubt::kLate)], 0);
  diagnosis.doubtful = list_reasons(doubts, kDoubtWordings, diagnosis.doubtful_reasons);
  diagnosis.lost = summary.lost_samples;
  warn_of_recording(metadata, summary, diagnosis);
  warn_of_dumps(locator, first_ns, diagnosis);
  warn_of_names(profile, diagnosis);
  warn_of_stacks(metadata, diagnosis);
  return diagnosis;
}

void Findings::warn_of_names(const Profile& profile, Diagnosis& diagnosis) const {
  const auto busiest_images = [&](Problem problem) {
    std::multimap<uint64_t, ImageId, std::greater<>> by_count;
    for (const auto& [key, count] : problems_by_image_) {
      if (key.first == problem) by_count.emplace(count, key.second);
    }
    std::string names;
    size_t named = 0;
    for (const auto& [count, id] : by_count) {
      if (named++ == kImagesNamed)
        return names + fmt::format(" and {} more", by_count.size() - kImagesNamed);
      const Image& image = profile.images[id];
      names += (names.empty() ? "" : ", ") + (image.path.empty() ? image.name : image.path);
    }
    return names;
  };
  const auto advise = [&](Problem problem, const char* cure) {
    if (with(problem) == 0) return;
    const Wording& wording = kProblemWordings[static_cast<size_t>(problem)];
    diagnosis.warnings.push_back({wording.code,
                                  fmt::format("{} {}: {}", counted(with(problem), "sample"),
                                              wording.text, busiest_images(problem)),
                                  cure});
  };
  advise(Problem::kNoDump,
         "Start node with --perf-prof. A JVM needs -agentpath:/path/to/libjitagent.so, which "
         "`jitagent record` passes in JAVA_TOOL_OPTIONS.");
  advise(Problem::kDumpEnded,
         "Keep the agent running for the whole recording. --stale-names shows the last known "
         "names, which may be wrong.");
  advise(Problem::kFileMissing,
         "Name a directory that holds them, below their paths, with --symfs.");
  advise(Problem::kFileDiffers,
         "They were rebuilt, upgraded or copied, or were a container's. Name a directory that "
         "holds the right ones, below their paths, with --symfs.");
  advise(Problem::kNoKernelSymbols,
         "Run as root, or give a copy of the recorded machine's /proc/kallsyms with --kallsyms.");
  if (const uint64_t count = doubts_[static_cast<size_t>(Doubt::kReusedInMap)]) {
    diagnosis.warnings.push_back(
        {"perf_map_reused",
         fmt::format("{} got the last of several names that a perf map has for the address",
                     counted(count, "sample")),
         "A map has no times. Have the runtime write a dump, as with node --perf-prof."});
  }
}

void Findings::warn_of_stacks(const perf_data::Metadata& metadata, Diagnosis& diagnosis) const {
  const bool cut = deepest_chains_ > 0 && is_stack_limit(greatest_depth_, metadata);
  if (cut) {
    diagnosis.warnings.push_back(
        {"stacks_cut",
         fmt::format("perf cut {} at {} frames", counted(deepest_chains_, "stack"),
                     greatest_depth_),
         fmt::format("Raise the limit: sudo sysctl kernel.perf_event_max_stack={}",
                     std::max<size_t>(1024, 2 * greatest_depth_))});
  }
  const uint64_t broken = broken_jit_chains_ - (cut ? broken_deepest_chains_ : 0);
  if (broken >= kFewestChainsToJudge && broken > jit_chains_ / kBrokenShareDivisor) {
    diagnosis.warnings.push_back(
        {"no_frame_pointers",
         fmt::format("{}% of the stacks through generated code break off there",
                     100 * broken / jit_chains_),
         "Keep frame pointers: start a JVM with -XX:+PreserveFramePointer."});
  }
  const auto uses_lbr = [](const perf_data::Event& event) {
    return (event.branch_sample_type & perf_data::kBranchCallStack) != 0;
  };
  if (deferred_chains_ > 0 ||
      std::any_of(metadata.events.begin(), metadata.events.end(), uses_lbr)) {
    diagnosis.warnings.push_back({"stacks_unread",
                                  "user stacks of `--call-graph lbr` and `fp,defer` are not read",
                                  "Record with `--call-graph fp` or `--call-graph dwarf`."});
  }
}

}  // namespace jitagent::profile
