// The man page and shell completion, made from the options that the commands declare.
#include <fmt/core.h>

#include "tools/base/output_file.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/help.h"

namespace jitagent::cli {
namespace {

template <typename Use>
void for_each_command(Use use) {
  for (const Subcommand& subcommand : subcommands()) {
    const std::unique_ptr<Command> command = subcommand.make();
    CLI::App app("", std::string(subcommand.name));
    declare_command(*command, app);
    use(std::as_const(app));
  }
}

// One line of running text.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char character : text) {
    switch (character) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      default:
        escaped += character;
    }
  }
  return escaped;
}

void write_man_section(const CLI::App& app, Sink& out) {
  out.print(".SS {}\n.B {}\n", app.get_name(), roff(usage_of(app)));
  for (const std::string& paragraph : split(app.get_description(), "\n")) {
    out.print(".PP\n{}{}\n", roff(paragraph), paragraph.ends_with('.') ? "" : ".");
  }
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    out.print(".TP\n.B {}\n{}\n", roff(trimmed(synopsis_of(*option))), roff(help_of(*option)));
  }
  out.write(".PP\nExamples:\n");
  for (const auto& [command_line, purpose] : examples_of(app)) {
    out.print(".TP\n.B {}\n{}\n", roff(command_line), roff(purpose));
  }
}

void write_man_page(Sink& out) {
  out.print(R"(.TH JITAGENT 1 "" "jitagent {}" "User Commands"
.nh
.ad l
.SH NAME
jitagent \- profile JIT\-compiled code on Linux
.SH SYNOPSIS
.B jitagent
.I COMMAND
.RI [ OPTIONS ]
.SH COMMANDS
)",
            version());
  for_each_command([&](const CLI::App& app) { write_man_section(app, out); });
  out.write(R"(.SH EXIT STATUS
0 for success, 1 for a failure, 2 for wrong usage, and 3 when a check found problems.
.B record
passes on the status of the command that it ran.
.SH SEE ALSO
.BR perf (1),
and the manual in
.IR share/doc/jitagent .
)");
}

std::string spellings_of(const CLI::Option& option, std::string_view separator) {
  Strings names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return join(names, separator);
}

// With no words to offer, the shell completes file names.
void write_bash_case(const CLI::App& app, Sink& out) {
  out.print("    {})\n      case $previous in\n", app.get_name());
  Strings options;
  Strings arguments;
  for (const CLI::Option* option : app.get_options()) {
    const std::string choices = join(choices_of(*option), " ");
    if (option->get_positional()) {
      arguments.push_back(choices);
      continue;
    }
    options.push_back(spellings_of(*option, " "));
    if (option->get_expected_max() > 0) {
      out.print("        {}) offered='{}' ;;\n", spellings_of(*option, " | "), choices);
    }
  }
  out.print("        *) if [[ $word == -* ]]; then offered='{}'; else offered='{}'; fi ;;\n",
            join(options, " "), join(arguments, " "));
  out.write("      esac\n      ;;\n");
}

void write_bash_completion(Sink& out) {
  Strings names;
  for (const Subcommand& subcommand : subcommands()) names.emplace_back(subcommand.name);
  out.print(R"(# Completion for jitagent, from `jitagent generate bash`.
_jitagent() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} offered=''
  local command=${{COMP_WORDS[1]}} i
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -- ]] && return
  done
  [[ $word == = ]] && word=''
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  ((COMP_CWORD == 1)) && command=help
  case $command in
    help) offered='{} --help --version' ;;
)",
            join(names, " "));
  for_each_command([&](const CLI::App& app) { write_bash_case(app, out); });
  out.write(R"(  esac
  # shellcheck disable=SC2207 # none of the words has a space
  COMPREPLY=($(compgen -W "$offered" -- "$word"))
}
complete -o default -F _jitagent jitagent
)");
}

class GenerateCommand : public Command {
 public:
  void describe(CLI::App& app) override {
    app.description(
        "Write the man page, or completion for bash\nAn installation has both already.");
    app.add_option("WHAT", what_, "What to write")->required()->check(one_of({"man", "bash"}));
    app.add_option("-o,--output", output_, "Write here, not to standard output")->type_name("FILE");
    add_example(app, "jitagent generate man | man -l -", "Read the man page");
    add_example(app, "source <(jitagent generate bash)",
                "Complete commands and options in this shell");
  }

  int run() override {
    OutputFile out(output_);
    (what_ == "man" ? write_man_page : write_bash_completion)(out);
    out.commit();
    return kExitSuccess;
  }

 private:
  std::string what_;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_generate_command() {
  return std::make_unique<GenerateCommand>();
}

}  // namespace jitagent::cli
