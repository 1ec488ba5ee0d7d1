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

void add_load_options(Syntax& syntax, attribute::LoadOptions& options) {
  syntax.value("-i,--input", "FILE", options.input,
               "The recording, or - for standard input (default: perf.data)");
  syntax.value("--jit-dir", "DIR", options.jit_dirs, "Also look for dumps here; may be repeated");
  syntax.value("--symfs", "DIR", options.symfs,
               "Look for binaries and dumps below this root first, such as a container's");
  syntax.value("--kallsyms", "FILE", options.kallsyms,
               "A copy of the recorded machine's /proc/kallsyms");
  syntax.value("-p,--process", "PID|NAME", options.processes,
               "Only this process; may hold wildcards, and be repeated");
  syntax.value("-t,--thread", "TID|NAME", options.threads,
               "Only this thread; may hold wildcards, and be repeated");
  syntax.value("-e,--event", "NAME", options.events, "Only this event; may be repeated");
  syntax.value("--from", "SECONDS", options.from_seconds,
               "Only from this long after the first sample");
  syntax.value("--to", "SECONDS", options.to_seconds,
               "Only up to this long after the first sample");
  syntax.custom(
      "--no-inline", "", [&options](const std::string&) { options.inline_frames = false; },
      "Count inlined methods as the method that they were compiled into");
  syntax.flag("--bodies", options.bodies,
              "Keep a method's compiled bodies apart, and its name as the runtime wrote it");
  syntax.flag("--stale-names", options.stale_names,
              "Use the last known names after a dump was closed or lost records");
}

}  // namespace jitagent::cli
