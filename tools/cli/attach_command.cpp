#include "tools/base/output_file.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/record/attach.h"
#include "tools/record/find_jvm.h"

namespace jitagent::cli {
namespace {

class AttachCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Load the agent into a running JVM, or stop it\n"
        "Makes a running JVM describe its compiled code to perf, from now until it is told to "
        "stop. Nothing is sampled: that is for perf, or for 'jitagent record -p'. A process that "
        "is not a JVM ready for attaching is never signalled.");
    app.add_option("PID", process_, "The JVM, by its pid, main class or jar")->required();
    app.add_option("AGENT-OPTIONS", options_, "Comma-separated, as after -agentpath");
    add_example(app, "jitagent attach 4711", "Start a dump");
    add_example(app, "jitagent attach 4711 unwind=on,max-size=200m", "The same, with options");
    add_example(app, "jitagent attach 4711 stop",
                "Close the dump, and turn the agent's events off");
  }

  int run() override {
    const std::string state = record::attach(record::find_target(process_), options_);
    OutputFile out("-");
    out.print("{}\n", printable(state));
    out.commit();
    return kExitSuccess;
  }

 private:
  std::string process_;
  std::string options_;
};

}  // namespace

std::unique_ptr<Command> make_attach_command() {
  return std::make_unique<AttachCommand>();
}

}  // namespace jitagent::cli
