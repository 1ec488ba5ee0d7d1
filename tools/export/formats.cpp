#include "tools/export/formats.h"

#include <algorithm>
#include <utility>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::exporter {
namespace {

// Without the program's directory, and without the JVM's tuning flags, which bury the main class.
std::string abridged(std::string_view command) {
  command.remove_prefix(command.rfind('/', command.find(' ')) + 1);
  std::string text;
  while (!command.empty()) {
    const std::string_view word = command.substr(0, command.find(' ', 1));
    if (!word.starts_with(" -X") && !word.starts_with(" -agentpath:")) text += word;
    command.remove_prefix(word.size());
  }
  return text;
}

}  // namespace

std::string function_name(const profile::Profile& profile, profile::FunctionId id) {
  const profile::Function& function = profile.functions[id];
  if (!function.name.empty() && function.name != profile::kNoSymbols) return function.name;
  const std::string& image = profile.images[function.image].name;
  return image.starts_with('[') ? image : fmt::format("[{}]", image);
}

uint32_t line_in_function(const profile::Profile& profile, const profile::Frame& frame) {
  return frame.file == profile.functions[frame.function].file ? frame.line : 0;
}

std::string_view label_of(profile::Category category) {
  constexpr std::string_view kLabels[profile::kCategoryCount] = {
      "Compiled", "Inlined",      "Interpreter", "Stubs",  "Native",
      "GC",       "JIT compiler", "Kernel",      "Unknown"};
  return kLabels[static_cast<size_t>(category)];
}

std::string title_of(const profile::Profile& profile) {
  constexpr std::string_view kBeforeCommand = " -- ";
  const size_t separator = profile.command_line.find(kBeforeCommand);
  if (separator != std::string::npos) {
    std::string command =
        abridged(std::string_view(profile.command_line).substr(separator + kBeforeCommand.size()));
    // With -p or -a the command only sets the duration. `jitagent record` uses cat for that.
    if (!command.starts_with("sleep ") && command != "cat") return command;
  }
  const profile::ThreadId thread = busiest_thread(profile);
  if (thread == profile::ThreadId::kNone) return "Empty profile";
  return profile.processes[profile.threads[thread].process].name;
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

void warn_if_too_large(uint64_t json_size, const Options& options) {
  if (json_size <= options.browser_limit) return;
  print_warning(fmt::format("the profile unpacks to {}, which a browser may fail to load",
                            human_size(json_size)),
                "Export a part of it (one process or thread, or a span of time), or record at a "
                "lower frequency.");
}

}  // namespace jitagent::exporter
