// A short name can stand for gigabytes of text, and the demangler cannot be interrupted. Only a
// parser could tell such a name from one that templates make in earnest, so the few that might be
// one go to a child process that a timer can end. The child uses no lock but malloc's, which fork
// leaves usable even if there are other threads.
#include "tools/symbols/demangler.h"

#include <cxxabi.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "tools/base/file_descriptor.h"

namespace jitagent::symbols {
namespace {

// Nested, three back references can triple the text. This many keep it within megabytes.
constexpr size_t kSafeBackReferences = 32;
// An expansion repeats its text for each element of a pack, so up to about a thousand times.
constexpr size_t kBackReferencesPerExpansion = 20;

constexpr size_t kMaxMessageSize = size_t{64} * 1024;
constexpr itimerval kTimePerName = {{0, 0}, {0, 100'000}};  // of CPU time; real names take under 1%
constexpr int kMaxChildren = 10;

// "S_", "S1A_", "T_" and "T0_". Now and then the end of an identifier counts too.
size_t count_back_references(std::string_view name) {
  size_t count = 0;
  bool open = false;
  for (const char c : name) {
    count += open && c == '_';
    open = c == 'S' || c == 'T' || (open && ((c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z')));
  }
  return count;
}

// "Dp" for types and "sp" for expressions. Identifiers that hold these letters count too.
size_t count_pack_expansions(std::string_view name) {
  size_t count = 0;
  for (size_t i = 1; i < name.size(); ++i) {
    count += name[i] == 'p' && (name[i - 1] == 'D' || name[i - 1] == 's');
  }
  return count;
}

bool is_surely_small(std::string_view name) {
  return count_back_references(name) + kBackReferencesPerExpansion * count_pack_expansions(name) <=
         kSafeBackReferences;
}

std::string demangle_here(const char* mangled) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

// A message includes its NUL, so that an empty text differs from a closed socket.
bool send_text(const FileDescriptor& socket, const std::string& text) {
  return TEMP_FAILURE_RETRY(send(socket.get(), text.c_str(), text.size() + 1, MSG_NOSIGNAL)) > 0;
}

bool receive_text(const FileDescriptor& socket, std::string& buffer) {
  buffer.resize(kMaxMessageSize);
  return TEMP_FAILURE_RETRY(recv(socket.get(), buffer.data(), buffer.size(), 0)) > 0;
}

[[noreturn]] void serve(const FileDescriptor& socket) noexcept {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGVTALRM, SIG_DFL);
  std::string buffer;
  while (receive_text(socket, buffer) && setitimer(ITIMER_VIRTUAL, &kTimePerName, nullptr) == 0) {
    const std::string text = demangle_here(buffer.c_str());
    if (text.size() >= kMaxMessageSize || !send_text(socket, text)) break;
  }
  _exit(0);
}

class ChildDemangler {
 public:
  ~ChildDemangler() { stop(); }

  std::string demangle(const std::string& mangled) {
    if (mangled.size() >= kMaxMessageSize || (!socket_ && !start())) return "";
    if (send_text(socket_, mangled) && receive_text(socket_, buffer_)) {
      return buffer_.substr(0, buffer_.find('\0'));
    }
    stop();
    return "";
  }

 private:
  bool start() {
    int ends[2];
    if (started_ == kMaxChildren) return false;
    ++started_;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return false;
    FileDescriptor ours(ends[0]);
    const FileDescriptor theirs(ends[1]);
    pid_ = fork();
    if (pid_ < 0) return false;
    if (pid_ == 0) {
      close(ours.release());
      serve(theirs);
    }
    socket_ = std::move(ours);
    return true;
  }

  void stop() {
    if (!socket_) return;
    shutdown(socket_.get(), SHUT_RDWR);
    socket_ = FileDescriptor();
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  FileDescriptor socket_;
  pid_t pid_ = 0;
  int started_ = 0;
  std::string buffer_;
};

}  // namespace

std::string demangle_cxx(const std::string& mangled) {
  if (is_surely_small(mangled)) return demangle_here(mangled.c_str());
  static ChildDemangler child;
  return child.demangle(mangled);
}

}  // namespace jitagent::symbols
