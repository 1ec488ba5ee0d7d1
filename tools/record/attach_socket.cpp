#include "tools/record/attach_socket.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "tools/base/error.h"
#include "tools/record/child.h"
#include "tools/record/jvm.h"

namespace jitagent::record {
namespace {

constexpr int kAnswerSeconds = 30;
constexpr size_t kMaxArgumentSize = 1024;
constexpr size_t kMaxAnswerSize = 16384;

// JDK 8 talks only to its own user and group, not even to root. The system calls change this thread
// alone, where libc's wrappers would change the sampler's too.
class BorrowedIdentity {
 public:
  explicit BorrowedIdentity(const Target& target) {
    syscall(SYS_setresgid, -1, target.group(), -1);
    syscall(SYS_setresuid, -1, target.user(), -1);
  }
  BorrowedIdentity(const BorrowedIdentity&) = delete;
  BorrowedIdentity& operator=(const BorrowedIdentity&) = delete;
  ~BorrowedIdentity() {
    syscall(SYS_setresuid, -1, user_, -1);
    syscall(SYS_setresgid, -1, group_, -1);
    prctl(PR_SET_DUMPABLE, dumpable_);  // a change of user clears it
  }

 private:
  uid_t user_ = geteuid();
  gid_t group_ = getegid();
  int dumpable_ = prctl(PR_GET_DUMPABLE);
};

// Empty when nobody listens.
FileDescriptor connect_to(const Target& target) {
  const FileDescriptor place = target.open("/tmp/.java_pid" + target.own_pid(), O_PATH);
  FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!place || !link_target(target.root() + "/tmp/.java_pid" + target.own_pid()).empty()) {
    return FileDescriptor();
  }
  const timeval patience{kAnswerSeconds, 0};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  proc_path(place).copy(address.sun_path, sizeof address.sun_path - 1);
  {
    const BorrowedIdentity identity(target);
    if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
      return FileDescriptor();
    }
  }
  // Containers that share /tmp can have equal pids.
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (peer.pid != target.pid()) {
    throw Error(fmt::format("the attach socket of {} belongs to another process", target.label()),
                "Give each container a /tmp of its own, or start the JVM with -agentpath.");
  }
  return connection;
}

// While this file of its own user exists, a JVM answers SIGQUIT by opening its socket.
class AttachTrigger {
 public:
  explicit AttachTrigger(const Target& target)
      : tmp_(target.open("/tmp", O_PATH | O_DIRECTORY)), name_(".attach_pid" + target.own_pid()) {
    unlinkat(tmp_.get(), name_.c_str(), 0);
    const FileDescriptor file(
        openat(tmp_.get(), name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file || fchown(file.get(), target.user(), -1) != 0) {
      const int error_number = errno;
      if (file) unlinkat(tmp_.get(), name_.c_str(), 0);
      throw Error::from_errno(error_number,
                              fmt::format("cannot create /tmp/{} for {}", name_, target.label()),
                              "Run this as the JVM's user, or start the JVM with -agentpath.");
    }
  }
  AttachTrigger(const AttachTrigger&) = delete;
  AttachTrigger& operator=(const AttachTrigger&) = delete;
  ~AttachTrigger() { unlinkat(tmp_.get(), name_.c_str(), 0); }

 private:
  FileDescriptor tmp_;
  std::string name_;
};

FileDescriptor wake_listener(const Target& target) {
  const AttachTrigger trigger(target);
  if (target.is_alive() && kill(target.pid(), SIGQUIT) != 0) {
    throw Error::from_errno(errno, "cannot signal " + target.label());
  }
  for (const double deadline = now_seconds() + kAnswerSeconds; now_seconds() < deadline;) {
    if (FileDescriptor connection = connect_to(target)) return connection;
    if (!target.is_alive()) throw Error(target.label() + " has ended");
    usleep(2000);
  }
  throw Error(
      fmt::format("{} did not open its attach socket within {} s", target.label(), kAnswerSeconds),
      "It may be in a long pause: try again. Or start it with -agentpath.");
}

std::string read_answer(const FileDescriptor& connection, const Target& target) {
  std::string answer;
  std::array<char, 1024> block{};
  while (answer.size() < kMaxAnswerSize) {
    const ssize_t count = read(connection.get(), block.data(), block.size());
    if (count < 0 && errno == EAGAIN) {
      throw Error(fmt::format("{} did not answer within {} s", target.label(), kAnswerSeconds),
                  fmt::format("It may still start the agent later. To be sure that none runs: "
                              "jitagent attach {} stop",
                              target.pid()));
    }
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) answer.append(block.data(), count);
  }
  return answer;
}

}  // namespace

std::string send_load_request(const Target& target, const std::string& agent,
                              const std::string& options) {
  if (agent.size() > kMaxArgumentSize || options.size() > kMaxArgumentSize) {
    throw Error("a JVM takes at most 1,024 bytes of an agent's path, and as many of its options");
  }
  FileDescriptor connection;
  if (FileDescriptor open = connect_to(target)) {
    connection = std::move(open);
  } else if (takes_attach_signal(target)) {
    connection = wake_listener(target);
  } else {
    throw Error(target.label() + " does not answer on its attach socket",
                "Run this as the JVM's user, or start the JVM with -agentpath.");
  }
  // The protocol's version, the command, and its three arguments. "true": the path is absolute.
  const std::string request = fmt::format("1{0}load{0}{1}{0}true{0}{2}{0}", '\0', agent, options);
  send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);

  // The command's status, then the agent's. JDK 8 gives that as a bare number.
  Strings lines = split(read_answer(connection, target), "\n");
  if (lines.empty()) return "It closed the connection, as it does for another user or group.";
  if (lines == Strings{"0", "return code: 0"} || lines == Strings{"0", "0"}) return "";
  if (lines.size() > 1) lines.erase(lines.begin());
  return join(lines, "\n");
}

}  // namespace jitagent::record
