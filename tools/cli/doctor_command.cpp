#include "tools/base/output_file.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/record/doctor.h"

namespace jitagent::cli {
namespace {

std::string_view word_for(record::Health health) {
  if (health == record::Health::kFault) return "FAULT";
  return health == record::Health::kLimited ? "note" : "ok";
}

class DoctorCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Check that this machine can record, and say what to change\n"
        "Tries the dump directory, the kernel's permissions, any perf and the JDK, and looks for "
        "settings that defeat the .NET agent. A note means that a profile may lack something. A "
        "FAULT stands in the way of recording, and makes the exit code 3.");
    app.add_option("-p,--pid", process_, "Also check this process, without touching it")
        ->type_name("PID|NAME");
    app.add_option("--perf", perf_, "The perf to check (default: perf on PATH)")
        ->type_name("PROGRAM");
    add_example(app, "jitagent doctor", "Check the machine for this user");
    add_example(app, "jitagent doctor -p 4711", "Also see whether that JVM can be attached to");
  }

  int run() override {
    OutputFile out("-");
    int exit_code = kExitSuccess;
    for (const record::Finding& finding : record::examine(perf_, process_)) {
      out.print("{:<6} {:<8} {}\n", word_for(finding.health), finding.topic,
                printable(finding.text));
      for (const std::string& line : split(finding.cure, "\n")) {
        out.print("{:18}{}\n", "", printable(line));
      }
      if (finding.health == record::Health::kFault) exit_code = kExitProblems;
    }
    out.commit();
    return exit_code;
  }

 private:
  std::string process_;
  std::string perf_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() {
  return std::make_unique<DoctorCommand>();
}

}  // namespace jitagent::cli
