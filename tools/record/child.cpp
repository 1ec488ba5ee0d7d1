#include "tools/record/child.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "tools/base/error.h"
#include "tools/base/files.h"

namespace jitagent::record {
namespace {

timespec timespec_of(double seconds) {
  seconds = std::clamp(seconds, 0.0, 3600.0);
  const auto whole = static_cast<time_t>(seconds);
  return {whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
}

// We may have been started with a standard stream closed; ours must not take its number.
FileDescriptor above_standard_streams(int fd, std::string_view action) {
  if (fd < 0) throw Error::from_errno(errno, action);
  const FileDescriptor original(fd);
  FileDescriptor moved(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!moved) throw Error::from_errno(errno, action);
  return moved;
}

std::vector<char*> pointers_to(const Strings& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

double now_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno(errno, "cannot make a pipe");
  reading = above_standard_streams(ends[0], "cannot make a pipe");
  writing = above_standard_streams(ends[1], "cannot make a pipe");
}

SignalWatch::SignalWatch() {
  // An inherited SIG_IGN would make the kernel discard our children's exit statuses.
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&watched_);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ}) {
    sigaddset(&watched_, number);
  }
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&watched_, SIGHUP);  // not under nohup
  sigprocmask(SIG_BLOCK, &watched_, &original_mask_);
}

SignalWatch::~SignalWatch() {
  const timespec at_once{};
  while (sigtimedwait(&watched_, nullptr, &at_once) > 0) continue;
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<SignalWatch::Signal> SignalWatch::next(std::optional<double> deadline) {
  const timespec timeout = timespec_of(deadline ? *deadline - now_seconds() : 3600);
  siginfo_t info{};
  const int number = sigtimedwait(&watched_, &info, &timeout);
  if (number < 0 || number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ) return {};
  // A hang-up goes to the session's leader alone, which may be us.
  return Signal{number, info.si_code == SI_KERNEL && number != SIGHUP};
}

Child::Child(const Strings& command, const Environment& environment, const SignalWatch& signals,
             const std::optional<Streams>& streams) {
  const Strings assignments = environment.assignments();
  const std::vector<char*> argv = pointers_to(command);
  const std::vector<char*> envp = pointers_to(assignments);
  Pipe gate;
  Pipe exec_error;
  pid_ = fork();
  if (pid_ < 0) throw Error::from_errno(errno, "cannot start " + command[0]);
  if (pid_ > 0) {
    gate_ = std::move(gate.writing);
    exec_error_ = std::move(exec_error.reading);
    return;
  }

  if (streams) {
    setsid();
    dup2(streams->input, STDIN_FILENO);
    dup2(streams->output, STDOUT_FILENO);
    dup2(streams->error, STDERR_FILENO);
  }
  close(gate.writing.release());
  char go = 0;
  if (read(gate.reading.get(), &go, 1) == 1) {
    sigprocmask(SIG_SETMASK, &signals.original_mask(), nullptr);
    execvpe(argv[0], argv.data(), envp.data());
    const int error_number = errno;
    [[maybe_unused]] const auto sent = write(exec_error.writing.get(), &error_number, sizeof(int));
  }
  _exit(127);
}

Child::~Child() {
  send(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

int Child::start() {
  int error_number = 0;
  if (write(gate_.get(), "", 1) != 1) return 0;  // it was killed, as its exit status will say
  return read(exec_error_.get(), &error_number, sizeof(int)) == sizeof(int) ? error_number : 0;
}

void Child::send(int signal) {
  if (!has_ended()) kill(pid_, signal);
}

bool Child::has_ended(double patience_seconds) {
  const double deadline = now_seconds() + patience_seconds;
  sigset_t child_signal;
  sigemptyset(&child_signal);
  sigaddset(&child_signal, SIGCHLD);
  while (!exit_status_) {
    // It is reaped only in the destructor, so that /proc still tells its CPU time.
    siginfo_t end{};
    if (waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == pid_) {
      exit_status_ = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
    } else if (now_seconds() >= deadline) {
      return false;
    } else {
      const timespec timeout = timespec_of(deadline - now_seconds());
      sigtimedwait(&child_signal, nullptr, &timeout);
    }
  }
  return true;
}

Transcript::Transcript()
    : file_(above_standard_streams(memfd_create("output", MFD_CLOEXEC), "cannot buffer output")) {}

std::string Transcript::text() const {
  return join(split(read_text_file(proc_path(file_)).value_or(""), "\n"), "\n");
}

Outcome run_tool(const Strings& command, const Environment& environment,
                 const SignalWatch& signals) {
  constexpr int kPatienceSeconds = 30;
  const FileDescriptor no_input = Pipe().reading;
  const Transcript output;
  Child child(command, environment, signals,
              Child::Streams{no_input.get(), output.fd(), output.fd()});
  if (const int error = child.start()) throw Error::from_errno(error, "cannot run " + command[0]);
  if (!child.has_ended(kPatienceSeconds))
    return {-1, join({output.text(), "(no answer after 30 s)"}, "\n")};
  return {child.exit_status(), output.text()};
}

}  // namespace jitagent::record
