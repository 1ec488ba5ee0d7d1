#include "agent/common/messages.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>

namespace jitagent::agent {

void say(std::string_view text) noexcept {
  constexpr std::string_view kPrefix = "jitagent: ";
  char line[2048];
  text = text.substr(0, sizeof line - kPrefix.size() - 1);
  char* end = std::copy(kPrefix.begin(), kPrefix.end(), line);
  end = std::replace_copy_if(
      text.begin(), text.end(), end, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  *end++ = '\n';
  say_verbatim({line, static_cast<size_t>(end - line)});
}

void say_verbatim(std::string_view text) noexcept {
  const int host_errno = errno;
  sigset_t fatal;
  sigset_t host_mask;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &host_mask);
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written > 0) {
      text.remove_prefix(written);
    } else if (written == 0 || errno != EINTR) {
      const timespec no_wait{};
      if (errno == EPIPE || errno == EFBIG) sigtimedwait(&fatal, nullptr, &no_wait);
      break;
    }
  }
  pthread_sigmask(SIG_SETMASK, &host_mask, nullptr);
  errno = host_errno;
}

}  // namespace jitagent::agent
