#include "tools/cli/load_options.h"

#include <sys/stat.h>

#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/export/export.h"

namespace jitagent::cli {
namespace {

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat of_a {};
  struct stat of_b {};
  return stat(a.c_str(), &of_a) == 0 && stat(b.c_str(), &of_b) == 0 && S_ISREG(of_a.st_mode) &&
         of_a.st_dev == of_b.st_dev && of_a.st_ino == of_b.st_ino;
}

}  // namespace

void add_input_files(CLI::App& app, std::vector<std::string>& paths) {
  const auto append = [&paths](const Strings& more) {
    paths.insert(paths.end(), more.begin(), more.end());
  };
  app.add_option_function<Strings>("FILE", append,
                                   "A recording, a pprof profile or folded stacks; - is standard "
                                   "input. Several are merged (default: perf.data)");
  // The last -i has always won, so a script may rely on that.
  app.add_option_function<std::string>(
         "-i,--input", [append](const std::string& path) { append({path}); },
         "The same as one FILE")
      ->type_name("FILE");
}

std::vector<std::string> with_default(const std::vector<std::string>& paths) {
  return paths.empty() ? Strings{attribute::LoadOptions().input} : paths;
}

void refuse_to_overwrite_input(const std::vector<std::string>& paths, const std::string& output) {
  for (const std::string& path : paths) {
    if (is_same_file(path, output) || is_same_file(path + "/perf.data", output)) {
      throw UsageError(output + " is the recording itself", "Choose another output.");
    }
  }
}

LoadedProfile::LoadedProfile(const std::vector<std::string>& paths, inputs::Options options,
                             std::string prefix)
    : prefix_(std::move(prefix)) {
  options.load.one_event = true;
  options.load.code_events = false;
  profile_ = inputs::load(paths, options);
  if (profile_.samples.empty()) {
    print_warnings(profile_.diagnosis);
    throw Error(join(paths, ", ") + " holds no samples",
                "Record for longer, or at a higher frequency.");
  }
  exporter::warn_of_other_events(profile_, options.load);
}

LoadedProfile::~LoadedProfile() {
  for (const profile::Warning& warning : profile_.diagnosis.warnings)
    print_warning(prefix_ + warning.text, warning.cure);
}

void add_load_options(CLI::App& app, inputs::Options& all) {
  attribute::LoadOptions& options = all.load;
  profile::Selection& selection = all.selection;
  app.add_flag("--own-code", selection.own_code,
               "Leave out native, stub and kernel frames, and give their time to the nearest "
               "managed caller");
  app.add_option("--include", selection.includes,
                 "Only stacks with this in a frame's name; may hold wildcards, and be repeated")
      ->type_name("PATTERN");
  app.add_option("--exclude", selection.excludes,
                 "No stacks with this in a frame's name; may hold wildcards, and be repeated")
      ->type_name("PATTERN");
  app.add_option_function<std::string>(
         "--state",
         [&selection](const std::string& state) {
           selection.state =
               state == "running" ? profile::ThreadState::kRunning : profile::ThreadState::kWaiting;
         },
         "Of a wall-clock profile, only threads in this state")
      ->type_name("STATE")
      ->check(one_of({"running", "waiting"}));
  app.add_option("-p,--process", options.processes,
                 "Only this process; may hold wildcards, and be repeated")
      ->type_name("PID|NAME");
  app.add_option("-t,--thread", options.threads,
                 "Only this thread; may hold wildcards, and be repeated")
      ->type_name("TID|NAME");
  app.add_option("-e,--event", options.events, "Only this event; may be repeated")
      ->type_name("NAME");
  app.add_option("--from", options.from_seconds,
                 "Only from this long after the first sample, such as 10s or 1m")
      ->type_name("TIME")
      ->transform(as_seconds());
  app.add_option("--to", options.to_seconds, "Only up to this long after the first sample")
      ->type_name("TIME")
      ->transform(as_seconds());
  app.add_flag_callback(
      "--no-inline", [&options] { options.inline_frames = false; },
      "Count inlined methods as the method that they were compiled into");
  app.add_flag("--bodies", options.bodies,
               "Keep a method's compiled bodies apart, and its name as the runtime wrote it");
  app.add_flag("--stale-names", options.stale_names,
               "Use the last known names after a dump was closed or lost records");
  app.add_option("--jit-dir", options.jit_dirs, "Also look for dumps here; may be repeated")
      ->type_name("DIR");
  app.add_option("--symfs", options.symfs,
                 "Look for binaries and dumps below this root first, such as a container's")
      ->type_name("DIR");
  app.add_option("--kallsyms", options.kallsyms, "A copy of the recorded machine's /proc/kallsyms")
      ->type_name("FILE");
}

}  // namespace jitagent::cli
