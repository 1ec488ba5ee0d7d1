// write_bench FILE LIBRARY...
// Times op_write_native_code of each libopagent against a bare write(2) to FILE of as many bytes as
// its record. They take turns in short batches, so that drift in the machine hits all alike.
// Prints the nanoseconds per call of each batch: one line per turn. The first figure is the bare
// write, the second the same after the two system calls by which libopagent protects its host.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "opagent.h"

namespace {

constexpr int kTurns = 100;
constexpr int kCallsPerTurn = 1000;
constexpr unsigned kCodeSize = 1024;
constexpr char kName[] = "int example.Benchmark.method(int)";
constexpr size_t kRecordSize = 56 + sizeof kName + kCodeSize;

void require(bool holds, const char* what) {
  if (holds) return;
  perror(what);
  exit(EXIT_FAILURE);
}

struct Library {
  explicit Library(const char* path) : module(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    require(module != nullptr, path);
    write = reinterpret_cast<decltype(write)>(dlsym(module, "op_write_native_code"));
    handle = reinterpret_cast<decltype(&op_open_agent)>(dlsym(module, "op_open_agent"))();
    require(handle != nullptr, "op_open_agent");
  }

  void* module;
  decltype(&op_write_native_code) write;
  op_agent_t handle;
};

template <typename Call>
void time_batch(Call call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCallsPerTurn; ++i) require(call(i), "write");
  const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
  printf("%.1f ", took.count() / kCallsPerTurn);
}

}  // namespace

int main(int argc, char** argv) {
  require(argc >= 3, "usage: write_bench FILE LIBRARY...");
  const int fd = open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600);
  require(fd >= 0, argv[1]);
  const std::vector<Library> libraries(argv + 2, argv + argc);
  // Each function has its own address, as in a VM.
  const std::vector<char> code(size_t{kTurns} * kCallsPerTurn * kCodeSize + kRecordSize, '\x90');
  for (int turn = 0; turn < kTurns; ++turn) {
    const auto code_of = [&](int call) {
      return code.data() + (size_t{kCallsPerTurn} * turn + call) * kCodeSize;
    };
    // A VM has just written the code that it reports.
    const auto warm = [&] {
      for (const volatile char* at = code_of(0); at < code_of(kCallsPerTurn); at += 64) (void)*at;
    };
    warm();
    time_batch([&](int call) { return write(fd, code_of(call), kRecordSize) == kRecordSize; });
    warm();
    time_batch([&](int call) {
      rlimit limit{};
      return syscall(SYS_getrlimit, RLIMIT_FSIZE, &limit) == 0 && lseek(fd, 0, SEEK_CUR) >= 0 &&
             write(fd, code_of(call), kRecordSize) == kRecordSize;
    });
    for (const Library& library : libraries) {
      warm();
      time_batch([&](int call) {
        const char* at = code_of(call);
        return library.write(library.handle, kName, reinterpret_cast<uintptr_t>(at), at,
                             kCodeSize) == 0;
      });
    }
    printf("\n");
  }
}
