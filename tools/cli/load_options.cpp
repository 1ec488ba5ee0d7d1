#include "tools/cli/load_options.h"

#include <sys/stat.h>

#include "tools/base/error.h"

namespace jitagent::cli {
namespace {

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat of_a {};
  struct stat of_b {};
  return stat(a.c_str(), &of_a) == 0 && stat(b.c_str(), &of_b) == 0 && S_ISREG(of_a.st_mode) &&
         of_a.st_dev == of_b.st_dev && of_a.st_ino == of_b.st_ino;
}

}  // namespace

void refuse_to_overwrite_input(const attribute::LoadOptions& options, const std::string& output) {
  if (is_same_file(options.input, output)) {
    throw UsageError(output + " is the recording itself", "Choose another output.");
  }
}

void add_load_options(CLI::App& app, attribute::LoadOptions& options) {
  CLI::Option* input = app.add_option("-i,--input", options.input,
                                      "The recording, or - for standard input (default: perf.data)")
                           ->type_name("FILE");
  app.add_option("FILE", options.input, "The same as --input")->excludes(input);
  app.add_option("--jit-dir", options.jit_dirs, "Also look for dumps here; may be repeated")
      ->type_name("DIR");
  app.add_option("--symfs", options.symfs,
                 "Look for binaries and dumps below this root first, such as a container's")
      ->type_name("DIR");
  app.add_option("--kallsyms", options.kallsyms, "A copy of the recorded machine's /proc/kallsyms")
      ->type_name("FILE");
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
}

}  // namespace jitagent::cli
