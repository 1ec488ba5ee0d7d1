#include "tools/export/formats.h"

#include <algorithm>
#include <utility>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::exporter {

std::string function_name(const profile::Profile& profile, profile::FunctionId id) {
  const profile::Function& function = profile.functions[id];
  if (!function.name.empty() && function.name != profile::kNoSymbols) return function.name;
  const std::string& image = profile.images[function.image].name;
  return image.starts_with('[') ? image : fmt::format("[{}]", image);
}

uint32_t line_in_function(const profile::Profile& profile, const profile::Frame& frame) {
  return frame.file == profile.functions[frame.function].file ? frame.line : 0;
}

CodeKind kind_of(const profile::Profile& profile, profile::Category category,
                 profile::TierId tier) {
  // In the order of Category.
  constexpr CodeKind kKinds[profile::kCategoryCount] = {
      CodeKind::kCompiled, CodeKind::kInlined, CodeKind::kInterpreter,
      CodeKind::kStub,     CodeKind::kNative,  CodeKind::kGc,
      CodeKind::kCompiler, CodeKind::kKernel,  CodeKind::kUnknown};
  if (category == profile::Category::kCompiled && tier != profile::TierId::kNone) {
    const profile::Tier::Grade grade = profile.tiers[tier].grade;
    if (grade == profile::Tier::Grade::kBaseline) return CodeKind::kBaseline;
    // Some runtimes give each interpreted function an entry stub of its own.
    if (grade == profile::Tier::Grade::kInterpreted) return CodeKind::kInterpreter;
  }
  return kKinds[static_cast<size_t>(category)];
}

bool is_interpreter_itself(const profile::Profile& profile, const profile::Frame& frame) {
  if (frame.category != profile::Category::kInterpreter) return false;
  const profile::Function& function = profile.functions[frame.function];
  return function.file == profile::FileId::kNone && function.short_name.empty();
}

std::string_view label_of(CodeKind kind) {
  constexpr std::string_view kLabels[kCodeKindCount] = {
      "Compiled", "Baseline", "Inlined",      "Interpreter", "Stubs",
      "Native",   "GC",       "JIT compiler", "Kernel",      "Unknown"};
  return kLabels[static_cast<size_t>(kind)];
}

std::string_view tier_name(const profile::Profile& profile, profile::TierId tier) {
  return tier == profile::TierId::kNone ? std::string_view() : profile.tiers[tier].name;
}

std::string note_of(const profile::Warning& warning) {
  std::string note = warning.text;
  if (!note.ends_with('.')) note += '.';
  return warning.cure.empty() ? note : note + ' ' + warning.cure;
}

std::string title_of(const profile::Profile& profile) {
  return profile.title.empty() ? "Profile" : profile.title;
}

profile::ThreadId busiest_thread(const profile::Profile& profile) {
  const auto rank = [](const profile::Thread& thread) {
    return std::pair(thread.role == profile::ThreadRole::kApplication, thread.sample_count);
  };
  const auto busiest = std::max_element(profile.threads.begin(), profile.threads.end(),
                                        [&](auto& a, auto& b) { return rank(a) < rank(b); });
  if (busiest == profile.threads.end()) return profile::ThreadId::kNone;
  return static_cast<profile::ThreadId>(busiest - profile.threads.begin());
}

profile::Event sampled_event(const profile::Profile& profile) {
  return profile.samples.empty() ? profile::Event() : profile.events[profile.samples[0].event];
}

uint64_t mean_period(const profile::Event& event) {
  return event.sample_count == 0 ? 0 : event.total_period / event.sample_count;
}

bool has_uneven_periods(const profile::Profile& profile) {
  return std::any_of(profile.samples.begin(), profile.samples.end(),
                     [&](auto& sample) { return sample.period != profile.samples[0].period; });
}

bool has_waiting_samples(const profile::Profile& profile) {
  return std::any_of(profile.samples.begin(), profile.samples.end(),
                     [](auto& sample) { return sample.state == profile::ThreadState::kWaiting; });
}

void warn_if_too_large(uint64_t unpacked_size, const Options& options) {
  if (unpacked_size <= options.browser_limit) return;
  print_warning(fmt::format("the profile unpacks to {}, which a browser may fail to load",
                            human_size(unpacked_size)),
                "Export a part of it (one process or thread, or a span of time), or record at a "
                "lower frequency.");
}

}  // namespace jitagent::exporter
