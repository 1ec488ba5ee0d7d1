#include "tools/attribute/unsampled.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/base/files.h"
#include "tools/base/proc.h"

namespace jitagent::attribute {
namespace {

// The kernel's accounts come in steps of 10 ms, one for user and one for system time.
constexpr double kAccountsErrorNs = 20e6;
constexpr double kWarningShare = 0.05;
constexpr double kLeastForWarningNs = 100e6;
// Bounds what a damaged file can make us allocate.
constexpr double kMaxStandIns = 20e6;

struct UnseenPart {
  const char* name;
  profile::Category category;
  double time_ns;
};

profile::ThreadId add_stand_in_thread(profile::Profile& profile) {
  profile::Thread thread;
  thread.process =
      std::ranges::max_element(profile.threads, {}, &profile::Thread::sample_count)->process;
  thread.name = "[not sampled]";
  thread.start_ns = profile.processes[thread.process].start_ns;
  thread.end_ns = profile.processes[thread.process].end_ns;
  return profile.threads.add(std::move(thread));
}

void add_stand_ins(const UnseenPart& part, uint64_t count, profile::Sample sample,
                   profile::ImageId image, profile::Profile& profile) {
  profile::Frame frame;
  frame.function = profile.functions.add({.name = part.name, .image = image});
  frame.category = part.category;
  sample.stack = profile.stacks.add({.frame = profile.frames.add(frame)});

  profile::Thread& thread = profile.threads[sample.thread];
  const uint64_t step_ns = (thread.end_ns.value_or(profile.end_ns) - thread.start_ns) / count;
  for (uint64_t i = 0; i < count; ++i) {
    sample.time_ns = thread.start_ns + i * step_ns;
    profile.samples.push_back(sample);
  }
  thread.sample_count += count;
  profile.events[sample.event].sample_count += count;
  profile.events[sample.event].total_period += count * sample.period;
  profile.diagnosis.unsampled += count;
}

void warn_of_unseen(double kernel_ns, double other_ns, double used_ns, profile::Profile& profile) {
  const double unseen_ns = kernel_ns + other_ns;
  if (unseen_ns < std::max(kWarningShare * used_ns, kLeastForWarningNs)) return;
  Strings cures;
  if (kernel_ns >= unseen_ns / 4) {
    cures.push_back(fmt::format(
        "{:.2f} s were in the kernel. To sample it, record as root or after `sudo sysctl "
        "kernel.perf_event_paranoid=1`, with no :u after the event.",
        kernel_ns / 1e9));
  }
  if (other_ns >= unseen_ns / 4) {
    cures.emplace_back(
        "Threads and processes that end within one sampling period are not sampled, and the "
        "thread that starts them may lose its samples too. For shorter periods: `jitagent record "
        "-F 10k`.");
  }
  profile.diagnosis.warnings.push_back(
      {"unsampled_time",
       fmt::format("no sample saw {:.2f} s of the {:.2f} s of CPU time ({:.0f}%)", unseen_ns / 1e9,
                   used_ns / 1e9, 100 * unseen_ns / used_ns),
       join(cures, "\n")});
}

}  // namespace

std::optional<CpuTime> read_cpu_time(const std::string& recording_path) {
  const std::string text = read_text_file(cpu_time_path(recording_path)).value_or("");
  const auto user_ns = leading_number(status_field(text, "user_ns"));
  const auto system_ns = leading_number(status_field(text, "system_ns"));
  if (user_ns.value_or(-1) < 0 || system_ns.value_or(-1) < 0) return std::nullopt;
  return CpuTime{static_cast<uint64_t>(*user_ns), static_cast<uint64_t>(*system_ns)};
}

void add_unsampled_time(const CpuTime& used, profile::Profile& profile) {
  if (profile.samples.empty() || profile.diagnosis.skipped > 0) return;
  profile::Sample stand_in = profile.samples.front();
  stand_in.state = profile::ThreadState::kRunning;
  profile::Event event = profile.events[stand_in.event];
  const bool is_alone = event.sample_count == profile.samples.size();
  for (const profile::Sample& sample : profile.samples) {
    if (sample.state == profile::ThreadState::kRunning) continue;
    --event.sample_count;
    event.total_period -= sample.period;
  }
  const bool is_clock = event.is_time();
  const bool is_cycles = event.name == "cycles" || event.name == "cycles:u";
  if ((!is_clock && !is_cycles) || event.name.ends_with(":k") || event.total_period == 0 ||
      !is_alone) {
    return;
  }

  // Cycles tell no time. They stand for all that the event could see, and give the rest its scale.
  const auto system_ns = static_cast<double>(used.system_ns);
  const double used_ns = static_cast<double>(used.user_ns) + system_ns;
  const double hidden_ns = event.name.ends_with(":u") ? system_ns : 0;
  const double sampled_ns =
      is_clock ? static_cast<double>(event.total_period) : used_ns - hidden_ns;
  const double sample_ns = sampled_ns / static_cast<double>(event.sample_count);
  const double unseen_ns = used_ns - sampled_ns;
  if (unseen_ns < kAccountsErrorNs || unseen_ns > kMaxStandIns * sample_ns) return;

  const double kernel_ns = std::min(unseen_ns, hidden_ns);
  const double lost_ns =
      std::min(unseen_ns - kernel_ns, static_cast<double>(profile.diagnosis.lost) * sample_ns);
  const double other_ns = unseen_ns - kernel_ns - lost_ns;
  warn_of_unseen(kernel_ns, other_ns, used_ns, profile);

  stand_in.period = event.total_period / event.sample_count;
  stand_in.thread = profile::ThreadId::kNone;
  profile::ImageId image = profile::ImageId::kNone;
  for (const UnseenPart& part :
       {UnseenPart{"[kernel, not sampled]", profile::Category::kKernel, kernel_ns},
        UnseenPart{"[lost samples]", profile::Category::kUnknown, lost_ns},
        UnseenPart{"[not sampled]", profile::Category::kUnknown, other_ns}}) {
    const auto count = static_cast<uint64_t>(std::llround(part.time_ns / sample_ns));
    if (count == 0) continue;
    if (image == profile::ImageId::kNone) {
      image = profile.images.add({profile::ImageKind::kAnonymous, "[not sampled]", "", ""});
      stand_in.thread = add_stand_in_thread(profile);
    }
    add_stand_ins(part, count, stand_in, image, profile);
  }
}

}  // namespace jitagent::attribute
