#include "tools/sampler/event.h"

#include <sys/syscall.h>

#include <algorithm>
#include <ctime>

#include "tools/base/proc.h"
#include "tools/base/text.h"

namespace jitagent::sampler {
namespace {

struct GenericEvent {
  std::string_view name;
  std::string_view alias;
  uint32_t type;
  uint64_t config;
};

constexpr GenericEvent kGenericEvents[] = {
    {"cpu-clock", "cpu", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
};

// A record's size is 16 bits wide. The kernel shortens the copy until the other fields fit.
constexpr uint32_t kLargestStackCopy = 65528;

// Registers are numbered as in asm/perf_regs.h.
#if defined(__aarch64__)
constexpr uint64_t kUnwindingRegisters = (uint64_t{1} << 33) - 1;
constexpr uint64_t kLinkRegister = uint64_t{1} << 30;
#else
constexpr uint64_t kUnwindingRegisters = 0xff0fff;  // the kernel refuses ds, es, fs and gs
constexpr uint32_t kTopOfStack = 512;
#endif

// A function that has not yet set its frame pointer hides its caller from the chain.
void ask_for_return_address(perf_event_attr& attributes) {
#if defined(__aarch64__)
  attributes.sample_type |= PERF_SAMPLE_REGS_USER;
  attributes.sample_regs_user = kLinkRegister;
#else
  // No registers: given both, perf would unwind the copy and show the first callers twice.
  attributes.sample_type |= PERF_SAMPLE_STACK_USER;
  attributes.sample_stack_user = kTopOfStack;
#endif
}

}  // namespace

std::optional<Event> parse_event(std::string_view text) {
  const std::string typed = lower_case(trimmed(text));
  const size_t colon = std::min(typed.find(':'), typed.size());
  const std::string name = typed.substr(0, colon);
  const std::string suffix = typed.substr(colon);
  if (name.empty() || (!suffix.empty() && suffix != ":u" && suffix != ":k" && suffix != ":uk")) {
    return std::nullopt;
  }
  for (const GenericEvent& known : kGenericEvents) {
    if (name != known.name && name != known.alias) continue;
    return Event{std::string(known.name) + suffix, known.type, known.config, suffix != ":k",
                 suffix != ":u"};
  }
  return std::nullopt;
}

perf_event_attr make_attributes(const Event& event, uint32_t frequency_hz, bool for_unwinding) {
  perf_event_attr attributes{};
  attributes.size = PERF_ATTR_SIZE_VER5;  // an older perf refuses a file with a larger one
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.freq = 1;
  attributes.sample_freq = frequency_hz;
  attributes.sample_type = kSampleFields;
  attributes.disabled = 1;
  attributes.inherit = 1;
  attributes.exclude_user = event.in_user_code ? 0 : 1;
  attributes.exclude_kernel = event.in_kernel_code ? 0 : 1;
  attributes.exclude_callchain_kernel = attributes.exclude_kernel;
  attributes.exclude_hv = attributes.exclude_kernel;
  attributes.exclude_guest = 1;
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
  attributes.task = attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;  // the dumps' clock
  attributes.sample_max_stack =
      std::min<int64_t>(kernel_setting("perf_event_max_stack").value_or(0), UINT16_MAX);
  if (for_unwinding) {
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = kUnwindingRegisters;
    attributes.sample_stack_user = kLargestStackCopy;
    attributes.exclude_callchain_user = 1;
    attributes.mmap_data = 1;  // perf's unwinders take a file's base from its lowest mapping
  } else {
    ask_for_return_address(attributes);
  }
  return attributes;
}

FileDescriptor open_event(const perf_event_attr& attributes, pid_t tid, int cpu) {
  return FileDescriptor(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace jitagent::sampler
