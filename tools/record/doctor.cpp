#include "tools/record/doctor.h"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/record/agent_fit.h"
#include "tools/record/agents.h"
#include "tools/record/attach.h"
#include "tools/record/borrowed_dumps.h"
#include "tools/record/dotnet.h"
#include "tools/record/find_jvm.h"
#include "tools/record/jvm.h"
#include "tools/record/perf.h"
#include "tools/record/work_dir.h"

namespace jitagent::record {
namespace {

constexpr uint64_t kComfortableSpace = uint64_t{1} << 30;

bool hides_kernel_addresses() {
  const std::string symbols = read_text_file("/proc/kallsyms").value_or("");
  const size_t text_start = symbols.find(" _stext\n");
  constexpr std::string_view kHidden = "0000000000000000 T";
  return text_start == std::string::npos ||
         std::string_view(symbols).substr(0, text_start).ends_with(kHidden);
}

class Doctor {
 public:
  // Runs one group of checks. An Error ends it, and is a fault.
  template <typename Checks>
  void examine(const char* topic, const Checks& checks) {
    topic_ = topic;
    try {
      checks();
    } catch (const Error& error) {
      note(Health::kFault, error.what(), error.cure());
    }
  }

  void check_dump_directory() {
    const std::string parent = choose_dump_parent(environment_);
    work_.emplace(parent);
    struct statvfs space {};
    statvfs(parent.c_str(), &space);
    const uint64_t bytes = uint64_t{space.f_bavail} * space.f_frsize;
    const std::string text =
        fmt::format("{} takes dumps, and has {} free", parent, human_size(bytes));
    if (bytes >= kComfortableSpace) {
      note(Health::kGood, text);
    } else {
      note(Health::kLimited, text, "For long recordings, set JITDUMPDIR to a larger file system.");
    }
    if (environment_.get("OPAGENT_FORMAT") == "oprofile") {
      note(Health::kLimited, "OPAGENT_FORMAT=oprofile makes dumps that perf cannot read",
           "Unset it when you run perf yourself.");
    }
    if (leading_number(environment_.get("JITDUMP_USE_ARCH_TIMESTAMP")).value_or(0) != 0) {
      note(Health::kLimited, "JITDUMP_USE_ARCH_TIMESTAMP makes dumps that suit only Intel PT",
           "Unset it when you run perf yourself.");
    }
  }

  void check_kernel() {
    const Sampling sampling = probe_sampling();
    if (sampling.error_number != 0) throw explain_refusal(sampling);
    if (work_) try_recorder(*make_recorder({}, signals_));
    note(Health::kGood,
         fmt::format("sampling is allowed, with the event {}{}", default_event(sampling),
                     sampling.cycles ? "" : " (no usable cycle counter)"));
    if (!sampling.kernel_code) {
      note(Health::kLimited, "time in the kernel is hidden from this user",
           "To see it: sudo sysctl kernel.perf_event_paranoid=1");
    } else if (hides_kernel_addresses()) {
      note(Health::kLimited, "kernel functions will have no names",
           "To see them: sudo sysctl kernel.kptr_restrict=0");
    }
    if (const auto rate = kernel_setting("perf_event_max_sample_rate"); rate && *rate < 999) {
      note(Health::kLimited, fmt::format("only {} samples a second are allowed", *rate),
           "For more: sudo sysctl kernel.perf_event_max_sample_rate=10000");
    }
  }

  void check_perf(const std::string& name) {
    if (name.empty() && find_program("perf").empty()) {
      return note(Health::kGood, "there is no perf on PATH; `jitagent record` does not need it");
    }
    const std::string program = require_perf(name);
    const Outcome version =
        run_tool({program, "version", "--build-options"}, environment_, signals_);
    // Ubuntu's perf is a script that needs a package for each kernel.
    if (version.exit_status != 0) {
      return note(name.empty() ? Health::kLimited : Health::kFault, program + " does not run",
                  join({version.output, kHowToGetPerf}, "\n"));
    }
    const Strings lines = split(version.output, "\n");
    const std::string identity = fmt::format("{} ({})", lines.empty() ? "perf" : lines[0], program);
    if (!work_) {
      return note(Health::kLimited, identity + " cannot be tried until the faults above are cured");
    }
    Settings settings;
    settings.perf = program;
    try_recorder(*make_recorder(settings, signals_));
    note(Health::kGood, identity + " records");

    for (const std::string& line : lines) {
      if (!contains(line, "OFF")) continue;
      if (contains(line, " libelf:")) {
        note(Health::kLimited, "this perf was built without libelf, so it has no `inject --jit`",
             "Use `jitagent report`, which needs none, or install another perf.");
      } else if (contains(line, " zstd:")) {
        note(Health::kLimited,
             "this perf was built without zstd, so its stack copies fill more disk",
             "Keep such recordings short, or install another perf.");
      }
    }
  }

  void check_java() {
    const std::string agent = require_agent(kJvmAgent);
    const std::string java_home = environment_.get("JAVA_HOME");
    std::string java = java_home.empty() ? "" : find_program(java_home + "/bin/java");
    if (java.empty()) java = find_program("java");
    if (java.empty()) {
      return note(Health::kLimited,
                  "there is no java in JAVA_HOME or on PATH to try the agent with",
                  "For Java, install a JDK: sudo apt-get install default-jdk-headless");
    }
    if (const std::optional<Error> misfit = find_misfit(agent, java)) throw Error(*misfit);
    if (work_) try_agent(java, agent);
  }

  void check_dotnet() {
    const std::string obstacle = dotnet_obstacle(environment_);
    if (!obstacle.empty()) {
      return note(Health::kLimited, obstacle,
                  "Unset it for source lines; until then `jitagent record` uses .NET's own dump.");
    }
    const std::string profiler = profiler_variable(environment_, "PROFILER");
    if (has_other_dotnet_profiler(environment_)) {
      note(Health::kLimited, "another profiler is configured; `jitagent record` runs beside it",
           fmt::format("If the agent was meant, set {}='{}'", profiler, kClrAgentId));
    } else if (!environment_.get(profiler).empty()) {
      check_dotnet_variables();
    }
    const std::string builtin = environment_.get("DOTNET_PerfMapEnabled");
    if (builtin == "1" || builtin == "2") {
      note(Health::kLimited, "DOTNET_PerfMapEnabled adds a dump that hides source lines from perf",
           "Unset it: the agent does not need it.");
    }
    const std::string agent = find_agent(kClrAgent);
    if (agent.empty()) {
      return note(Health::kLimited, fmt::format("{} is not installed", kClrAgent),
                  "For .NET, build jitagent with -DJITAGENT_BUILD_CLR=ON.");
    }
    note(Health::kGood, fmt::format("nothing keeps .NET from loading {}", agent));
  }

  void check_process(const std::string& name) {
    const Target target = find_target(name);
    const std::string dump = agent_dump(target);
    if (!dump.empty()) {
      note(Health::kGood, fmt::format("{} is writing {}", target.label(), dump));
      require_usable_dump(
          target, keeps_frame_pointers(target) ? Stacks::kFramePointers : best_jvm_stacks());
    } else if (!is_jvm(target) && describes_its_code(target)) {
      note(Health::kGood, target.label() + " writes a jitdump or a perf map");
    } else {
      require_agent_can_start(target);
      note(Health::kGood, target.label() + " can be attached to");
    }
  }

  std::vector<Finding> take_findings() { return std::move(findings_); }

 private:
  void note(Health health, std::string text, std::string cure = {}) {
    findings_.push_back({topic_, health, std::move(text), std::move(cure)});
  }

  void try_recorder(Recorder& recorder) {
    sampler::Plan plan;
    plan.pids = {getpid()};
    plan.frequency_hz = 1;
    recorder.start(plan, work_->perf_data());
    if (const std::optional<Error> failure = recorder.stop()) throw Error(*failure);
  }

  void try_agent(const std::string& java, const std::string& agent) {
    Environment environment = environment_;
    const std::string dumps = work_->make_dump_dir();
    prepare_libopagent(environment, dumps);
    add_jvm_flags(environment, agent_flag(agent, jvm_agent_options("")));
    const Outcome outcome = run_tool({java, "-version"}, environment, signals_);
    if (outcome.exit_status != 0 || list_directory(dumps).empty()) {
      throw Error(
          fmt::format("{} wrote no dump with {}", java, agent),
          outcome.output + "\nThe agent needs JDK 8 or later, on its architecture and C library.");
    }
    std::string version;
    for (const std::string& line : split(outcome.output, "\n")) {
      const Strings pieces = split(line, "\"");
      if (pieces.size() > 1 && pieces[0].ends_with(" version ")) version = pieces[1];
    }
    if (version == "1.8.0_372") {
      throw Error("JDK 8u372 crashes under any agent that follows compilation (JDK-8305165)",
                  "Update to 8u382 or later.");
    }
    note(Health::kGood, fmt::format("java {} ({}) writes a dump with {}", version, java, agent));
  }

  // The user has set the agent up by hand.
  void check_dotnet_variables() {
    const std::string enabling = profiler_variable(environment_, "ENABLE_PROFILING");
    if (environment_.get(enabling) != "1") {
      note(Health::kLimited, "the agent is named as .NET's profiler, but profiling is off",
           fmt::format("Set {}=1 when you run perf yourself.", enabling));
    }
    const std::string variable = profiler_variable(environment_, "PROFILER_PATH");
    const std::string path = environment_.get(variable);
    if (!path.starts_with('/') || access(path.c_str(), R_OK) != 0) {
      throw Error(fmt::format(".NET will silently load no agent from '{}'", path),
                  fmt::format("Set {}={}", variable, require_agent(kClrAgent)));
    }
  }

  const Environment environment_ = Environment::current();
  const SignalWatch signals_;
  std::optional<WorkDir> work_;
  std::string topic_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> examine(const std::string& perf, const std::string& process) {
  Doctor doctor;
  doctor.examine("dumps", [&] { doctor.check_dump_directory(); });
  doctor.examine("kernel", [&] { doctor.check_kernel(); });
  doctor.examine("perf", [&] { doctor.check_perf(perf); });
  doctor.examine("java", [&] { doctor.check_java(); });
  doctor.examine("dotnet", [&] { doctor.check_dotnet(); });
  if (!process.empty()) doctor.examine("process", [&] { doctor.check_process(process); });
  return doctor.take_findings();
}

}  // namespace jitagent::record
