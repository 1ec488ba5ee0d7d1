// A short name can stand for gigabytes of text. libiberty's callback demanglers keep all their
// state on the stack, so jumping out of one at any point leaks nothing and holds no lock.
#include "tools/symbols/demangler.h"

#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstring>
#include <ctime>

#define HAVE_DECL_BASENAME 1  // or libiberty declares it again, in conflict with glibc
#include <libiberty/demangle.h>

#include "tools/base/error.h"

namespace jitagent::symbols {
namespace {

constexpr size_t kMaxDemangledSize = size_t{64} * 1024;

// The cap on output cannot stop a crafted name that makes the demangler search for a parameter
// pack for hours, printing nothing. Real names take under 1% of this CPU time.
constexpr itimerspec kCpuTimePerName = {{0, 0}, {0, 100'000'000}};

struct Demangling {
  sigjmp_buf way_out;
  volatile sig_atomic_t is_running = 0;
  size_t size = 0;
  char text[kMaxDemangledSize];
};

void append_piece(const char* piece, size_t size, void* context) {
  auto& job = *static_cast<Demangling*>(context);
  if (size > kMaxDemangledSize - job.size) siglongjmp(job.way_out, 1);
  std::memcpy(job.text + job.size, piece, size);
  job.size += size;
}

void on_overtime(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_TIMER) return;
  auto& job = *static_cast<Demangling*>(info->si_value.sival_ptr);
  if (job.is_running != 0) siglongjmp(job.way_out, 1);
}

// Interrupts the calling thread once it has used kCpuTimePerName.
class Watchdog {
 public:
  explicit Watchdog(Demangling& job) {
    struct sigaction action {};
    action.sa_sigaction = on_overtime;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGVTALRM, &action, nullptr);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);

    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGVTALRM;
    event.sigev_value.sival_ptr = &job;
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) != 0) {
      throw Error::from_errno(errno, "cannot create a timer", "Raise the limit: ulimit -i");
    }
    timer_settime(timer_, 0, &kCpuTimePerName, nullptr);
  }
  Watchdog(const Watchdog&) = delete;
  ~Watchdog() { timer_delete(timer_); }

 private:
  timer_t timer_{};
};

// Rust goes first, because its older names are valid C++ names too.
bool run_demanglers(const char* mangled, Demangling& job) {
  if (sigsetjmp(job.way_out, 1) != 0) return false;
  job.is_running = 1;
  if (rust_demangle_callback(mangled, DMGL_NO_OPTS, append_piece, &job) != 0) return true;
  job.size = 0;
  return cplus_demangle_v3_callback(mangled, DMGL_PARAMS, append_piece, &job) != 0;
}

}  // namespace

std::string demangle_cxx(const std::string& mangled) {
  Demangling job;
  const Watchdog watchdog(job);
  const bool succeeded = run_demanglers(mangled.c_str(), job);
  job.is_running = 0;
  return succeeded ? std::string(job.text, job.size) : "";
}

}  // namespace jitagent::symbols
