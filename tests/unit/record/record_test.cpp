#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "tests/support/catch.h"
#include "tests/support/scratch.h"
#include "tools/record/agents.h"
#include "tools/record/dotnet.h"
#include "tools/record/find_jvm.h"
#include "tools/record/intervals.h"
#include "tools/record/jvm.h"
#include "tools/record/perf.h"
#include "tools/record/work_dir.h"

namespace jitagent::record {
namespace {

std::string perf_line(const Settings& settings, Stacks stacks, const Sampling& sampling = {}) {
  sampler::Plan plan;
  plan.pids = {42, 43};
  plan.for_unwinding = stacks == Stacks::kUnwind;
  plan.frequency_hz = frequency_for(settings, stacks);
  return join(perf_record_arguments(settings, sampling, plan), " ");
}

bool has_frame_pointers(const std::string& command_line, const Strings& environment = {}) {
  std::map<std::string, std::string> files = {
      {"on", "# -XX:-PreserveFramePointer\n-Dname=\"a b\"\r\n\"-XX:+PreserveFramePointer\" # yes"},
      {"flags", "+PreserveFramePointer\n"},
  };
  return is_flag_on(jvm_options_text(split(command_line, " "), Environment(environment),
                                     [&](const std::string& path) { return files[path]; }),
                    "PreserveFramePointer");
}

void put_u32(std::string& bytes, size_t offset, size_t value) {
  const auto narrow = static_cast<uint32_t>(value);
  std::memcpy(&bytes[offset], &narrow, sizeof narrow);
}

std::string counter(const std::string& name, char type, const std::string& value) {
  std::string entry = std::string(20, '\0') + name + '\0';
  put_u32(entry, 4, 20);
  entry[12] = type;
  put_u32(entry, 16, entry.size());
  entry += value;
  put_u32(entry, 0, entry.size());
  return entry;
}

TEST_CASE("perf gets the dumps' clock, and what suits the kernel and the way of getting stacks") {
  const std::string plain = perf_line({}, Stacks::kFramePointers);
  for (const char* part : {"--clockid=monotonic", "--pid=42,43", "--event=cpu-clock:u",
                           "--freq=999", "--call-graph=fp", "--user-callchains"}) {
    CHECK(contains(plain, part));
  }
  const std::string unwinding = perf_line({}, Stacks::kUnwind, {.kernel_code = true});
  for (const char* part : {"dwarf,32768", "--freq=199", "--compression-level"}) {
    CHECK(contains(unwinding, part));
  }
  CHECK_FALSE(contains(unwinding, "--user-callchains"));
}

TEST_CASE("perf arguments replace the defaults that they conflict with") {
  Settings settings;
  settings.perf_arguments = {"--all-cpus", "--event=page-faults", "-c100"};
  const std::string line = perf_line(settings, Stacks::kFramePointers);
  for (const char* part : {"--pid", "cpu-clock", "--freq"}) CHECK_FALSE(contains(line, part));
  CHECK(line.ends_with(" --all-cpus --event=page-faults -c100"));
}

TEST_CASE("only arguments that we can do without are dropped, each once") {
  Strings arguments = {"--clockid=monotonic", "--compression-level=1", "--mmap-pages=1024"};
  CHECK_FALSE(drop_refused_argument(arguments, "  Error: unknown option `clockid=monotonic'"));
  CHECK(drop_refused_argument(arguments, "  Error: unknown option `compression-level=1'"));
  CHECK(drop_refused_argument(arguments, "Permission error mapping pages."));
  CHECK_FALSE(drop_refused_argument(arguments, "Permission error mapping pages."));
  CHECK(arguments == Strings{"--clockid=monotonic"});
}

TEST_CASE("the event follows what the machine offers") {
  CHECK(default_event({.kernel_code = true, .cycles = true}) == "cycles");
  CHECK(default_event({.cycles = true}) == "cycles:u");
  CHECK(default_event({.kernel_code = true}) == "cpu-clock");
  CHECK(default_event({}) == "cpu-clock:u");
}

TEST_CASE("each refusal by the kernel has its own cure") {
  CHECK(contains(explain_refusal(EACCES, 3, false).cure(), "sysctl kernel.perf_event_paranoid=2"));
  CHECK(contains(explain_refusal(EPERM, 2, true).cure(), "--cap-add PERFMON"));
  CHECK(contains(explain_refusal(ENOSYS, {}, false).cure(), "CONFIG_PERF_EVENTS"));
  CHECK(contains(explain_refusal(EACCES, 2, false).cure(), "SELinux"));
}

TEST_CASE("the user's Java options come after ours, and so win") {
  Environment environment({"JAVA_TOOL_OPTIONS=-Xmx1g"});
  CHECK(add_jvm_flags(environment, agent_flag("/a b/agent.so", "lines=off")));
  CHECK(environment.get("JAVA_TOOL_OPTIONS") == "\"-agentpath:/a b/agent.so=lines=off\" -Xmx1g");
  CHECK_THROWS_AS(agent_flag("/a=b/agent.so", ""), Error);
}

TEST_CASE("flags go only where JDK 8 still reads all of the variable") {
  const std::string longest(1023 - 3, 'x');
  Environment environment({"JAVA_TOOL_OPTIONS=" + longest});
  CHECK(add_jvm_flags(environment, "-a"));
  CHECK(environment.get("JAVA_TOOL_OPTIONS") == "-a " + longest);
  environment.set("_JAVA_OPTIONS", join(Strings(63, "-x"), " "));
  CHECK(add_jvm_flags(environment, "-b"));
  CHECK(environment.get("_JAVA_OPTIONS").starts_with("-b -x"));
  const Strings before = environment.assignments();
  CHECK_FALSE(add_jvm_flags(environment, "-c"));
  CHECK(environment.assignments() == before);
}

TEST_CASE("an agent without tables means frame pointers") {
  Settings settings;
  check_agent_options(settings);
  CHECK_FALSE(settings.stacks);
  settings.agent_options = " Unwind = OFF ";
  check_agent_options(settings);
  CHECK(settings.stacks == Stacks::kFramePointers);
}

TEST_CASE("an interval's name holds its start and its number") {
  CHECK(name_for("%t-%n-%%t-%x%", {"", 86461, 7}) == "19700102T000101Z-000007-%t-%x%");
}

TEST_CASE("a JVM goes by its class or jar, in full or in short") {
  for (const char* name : {"com.shop.Main", "shop.Main", "main", "shop/com.shop.Main"}) {
    CHECK(names_main(name, "shop/com.shop.Main"));
  }
  for (const char* name : {"/opt/app/shop.jar", "app/shop.jar", "shop.jar", "shop"}) {
    CHECK(names_main(name, "/opt/app/shop.jar"));
  }
  CHECK_FALSE(names_main("ain", "com.shop.Main"));
  CHECK_FALSE(names_main("jar", "/opt/app/shop.jar"));
}

TEST_CASE("the variables that .NET 11 prefers do not override ours") {
  Environment stale({"DOTNET_ENABLE_PROFILING=0", "DOTNET_PROFILER_PATH_64=/stale.so"});
  prepare_dotnet(stale, "/agent.so", "");
  CHECK(stale.get("DOTNET_ENABLE_PROFILING") == "1");
  CHECK(stale.get("DOTNET_PROFILER_PATH_64") == "/agent.so");
  CHECK(stale.get("CORECLR_PROFILER_PATH") == "/agent.so");

  Environment other({"DOTNET_PROFILER={1}", "DOTNET_ENABLE_NOTIFICATION_PROFILERS=1",
                     "DOTNET_NOTIFICATION_PROFILERS=/also.so={2}"});
  prepare_dotnet(other, "/agent.so", "");
  const std::string ours = std::string("/agent.so=") + kClrAgentId + ";";
  CHECK(other.get("DOTNET_PROFILER") == "{1}");
  CHECK(other.get("DOTNET_NOTIFICATION_PROFILERS") == "/also.so={2};" + ours);
  CHECK(other.get("CORECLR_NOTIFICATION_PROFILERS") == ours);
}

TEST_CASE(".NET gets the agent as its profiler") {
  Environment environment({"CORECLR_PROFILER_PATH_64=/stale.so", "JITAGENT_OPTIONS=verbose"});
  prepare_dotnet(environment, "/agent.so", "lines=off");
  CHECK(environment.get("CORECLR_ENABLE_PROFILING") == "1");
  CHECK(environment.get("CORECLR_PROFILER") == kClrAgentId);
  CHECK(environment.get("CORECLR_PROFILER_PATH_64") == "/agent.so");
  CHECK(environment.get("JITAGENT_OPTIONS") == "verbose,lines=off");
}

TEST_CASE("the user's .NET profilers stay, and the agent runs beside them") {
  Environment environment({"CORECLR_PROFILER={1}", "CORECLR_PROFILER_PATH=/theirs.so",
                           "CORECLR_ENABLE_NOTIFICATION_PROFILERS=1",
                           "CORECLR_NOTIFICATION_PROFILERS=/also.so={2}"});
  prepare_dotnet(environment, "/agent.so", "");
  CHECK(environment.get("CORECLR_PROFILER") == "{1}");
  CHECK(environment.get("CORECLR_PROFILER_PATH") == "/theirs.so");
  CHECK(environment.get("CORECLR_ENABLE_PROFILING").empty());
  CHECK(environment.get("CORECLR_NOTIFICATION_PROFILERS") ==
        std::string("/also.so={2};/agent.so=") + kClrAgentId + ";");
}

TEST_CASE(".NET writes its own dump where it may load no profiler") {
  Environment environment({"COMPlus_EnableDiagnostics=0"});
  CHECK(contains(dotnet_obstacle(environment), "EnableDiagnostics=0"));
  use_builtin_dotnet_dump(environment, "/dumps");
  CHECK(environment.get("CORECLR_PROFILER").empty());
  CHECK(environment.get("DOTNET_PerfMapJitDumpPath") == "/dumps");
}

TEST_CASE("a JVM's flag is found wherever it was given") {
  CHECK(has_frame_pointers("java -cp lib --add-opens a/b=c -XX:+PreserveFramePointer Main"));
  CHECK(has_frame_pointers("java @on Main"));
  CHECK(has_frame_pointers("java -XX:VMOptionsFile=on Main"));
  CHECK(has_frame_pointers("java -XX:Flags=flags Main"));
  CHECK(has_frame_pointers("java Main", {"JAVA_TOOL_OPTIONS=-Da='b c' -XX:+PreserveFramePointer"}));
  CHECK(has_frame_pointers("java Main", {"JDK_JAVA_OPTIONS=-Da='b c' @on"}));
  CHECK_FALSE(has_frame_pointers("java Main"));
  CHECK_FALSE(has_frame_pointers(""));
}

TEST_CASE("of several mentions of a flag, the one that the JVM reads last counts") {
  CHECK_FALSE(has_frame_pointers("java @on -XX:-PreserveFramePointer Main"));
  CHECK_FALSE(has_frame_pointers("java @on Main", {"_JAVA_OPTIONS=-XX:-PreserveFramePointer"}));
}

TEST_CASE("counters are read up to the first damage") {
  const uint64_t number = 77;
  std::string file = "\xca\xfe\xc0\xc0" + std::string(28, '\0');
  put_u32(file, 24, file.size());
  put_u32(file, 28, 2);
  file += counter("text", 'B', std::string("0100\0\0", 6));
  const size_t first_end = file.size();
  file += counter("number", 'J', std::string(reinterpret_cast<const char*>(&number), 8));

  using Counters = std::map<std::string, std::string>;
  CHECK(parse_jvm_counters(file) == Counters{{"text", "0100"}, {"number", "77"}});
  for (size_t size = 0; size < file.size(); ++size) {
    CHECK(parse_jvm_counters(file.substr(0, size)).size() == (size < first_end ? 0 : 1));
  }
  put_u32(file, 28, UINT32_MAX);
  put_u32(file, first_end, 0);
  CHECK(parse_jvm_counters(file).size() == 1);
}

TEST_CASE("a work directory goes with its contents, but not with what they link to") {
  const test::ScratchDir scratch;
  test::write_file(scratch / "precious", "x");
  {
    const WorkDir work(scratch.path());
    const std::string dumps = work.make_dump_dir();
    test::write_file(dumps + "/file", "x");
    REQUIRE(symlink(scratch.path().c_str(), (dumps + "/link").c_str()) == 0);
  }
  CHECK(list_directory(scratch.path()) == Strings{"precious"});
}

TEST_CASE("an unusable JITDUMPDIR is an error, an unusable TMPDIR is passed over") {
  const test::ScratchDir scratch;
  const std::string missing = scratch / "missing/too";
  CHECK_THROWS_AS(choose_dump_parent(Environment({"JITDUMPDIR=" + missing})), Error);
  CHECK(choose_dump_parent(Environment({"TMPDIR=" + missing})) != missing);
  CHECK(choose_dump_parent(Environment({"JITDUMPDIR=" + scratch / "vm-%p"})) ==
        real_path(scratch.path()));
}

}  // namespace
}  // namespace jitagent::record
