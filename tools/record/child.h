// Other programs as child processes, never through a shell, and the signals that concern them.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>

#include "tools/base/file_descriptor.h"
#include "tools/record/environment.h"

namespace jitagent::record {

// On a monotonic clock.
double now_seconds();

struct Pipe {
  Pipe();
  FileDescriptor reading;
  FileDescriptor writing;
};

// While it lives, signals that would end us wait in next() instead, so that there is time to stop
// sampling and the agent. Those never asked for are dropped.
class SignalWatch {
 public:
  struct Signal {
    int number;
    bool from_terminal;  // so the whole foreground group has it already
  };

  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  // Gives nothing once the deadline has passed, or when a child may have ended.
  std::optional<Signal> next(std::optional<double> deadline);
  const sigset_t& original_mask() const { return original_mask_; }

 private:
  sigset_t watched_{};
  sigset_t original_mask_{};
};

// A process that exists from construction, but executes its program only in start(). In between
// sampling can be set up on it. One that still runs at destruction is killed.
class Child {
 public:
  // For one of our tools. It gets a session of its own, so that Ctrl-C does not reach it.
  struct Streams {
    int input;
    int output;
    int error;
  };

  // Without `streams` it is the user's command, and shares our streams and our terminal.
  Child(const Strings& command, const Environment& environment, const SignalWatch& signals,
        const std::optional<Streams>& streams = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  // Returns 0, or the errno with which the program could not be executed.
  int start();
  void send(int signal);
  // Waits at most that long.
  bool has_ended(double patience_seconds = 0);
  // As a shell gives it: 128 plus the number for a fatal signal. Only once it has ended.
  int exit_status() const { return exit_status_.value(); }

 private:
  pid_t pid_ = -1;
  std::optional<int> exit_status_;
  FileDescriptor gate_;
  FileDescriptor exec_error_;
};

// Collects a child's output without ever making it wait.
class Transcript {
 public:
  Transcript();
  int fd() const { return file_.get(); }
  // Without blank lines.
  std::string text() const;

 private:
  FileDescriptor file_;
};

struct Outcome {
  int exit_status;
  std::string output;  // standard output and error
};

// Runs a tool with empty input. Throws an Error when it cannot be executed.
Outcome run_tool(const Strings& command, const Environment& environment,
                 const SignalWatch& signals);

}  // namespace jitagent::record
