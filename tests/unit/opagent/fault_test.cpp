// Whatever goes wrong, the host lives and what was written stays readable.

#include <fcntl.h>

#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tests/support/catch.h"
#include "tests/unit/opagent/harness.h"

using namespace jitagent::test;
namespace fs = std::filesystem;

namespace {

const char kLongCode[300] = "code";

int write_at(op_agent_t agent, const char* name, uint64_t vma) {
  return outcome(op_write_native_code(agent, name, vma, kLongCode, sizeof kLongCode));
}

int send_line(op_agent_t agent, uint64_t vma, const char* file) {
  const debug_line_info line{vma, 7, file};
  return outcome(op_write_debug_line_info(agent, kLongCode, 1, &line));
}

int open_error(const std::string& directory, op_format format) {
  op_agent_t agent = open_in(directory, format);
  return agent == nullptr ? errno : op_close_agent(agent);
}

int descriptor_of(const std::string& path) {
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (fs::read_symlink(entry, closed) == path) return std::stoi(entry.path().filename());
  }
  return -1;
}

void limit_file_size(rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  setrlimit(RLIMIT_FSIZE, &limit);
}

}  // namespace

TEST_CASE("a full disk rolls back to the last whole record, at every byte") {
  const TestAgent agent(GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE));
  REQUIRE(write_at(agent, "kept", 0x1000) == 0);
  int error = ENOSPC;
  for (long room = 0; error != 0; ++room) {
    g_free_disk_bytes = room;
    error = write_at(agent, "next", 0x2000);
    g_free_disk_bytes = -1;
    REQUIRE((error == 0 || error == ENOSPC));
    REQUIRE(agent.dump().names() == (error == 0 ? "kept next" : "kept"));
  }
  g_free_disk_bytes = 20;
  error = send_line(agent, 0x1000, "a.c");
  g_free_disk_bytes = -1;
  CHECK(error == ENOSPC);
  CHECK(agent.dump().names() == "kept next");
}

TEST_CASE("a loss is written down once there is room again") {
  const TestAgent agent;
  g_free_disk_bytes = 0;
  const int error = write_at(agent, "lost", 0x1000);
  g_free_disk_bytes = -1;
  CHECK(error == ENOSPC);
  CHECK(send_line(agent, 0x1000, "a.c") == ENOENT);
  REQUIRE(write_at(agent, "later", 0x2000) == 0);
  CHECK(agent.dump().losses == std::vector{ENOSPC});
}

TEST_CASE("short writes are completed") {
  const TestAgent agent;
  g_longest_write = 7;
  const int error = write_at(agent, "f", 0x1000);
  const int line_error = send_line(agent, 0x1000, "a.c");
  g_longest_write = -1;
  CHECK(error + line_error == 0);
  REQUIRE(agent.dump().names() == "f");
  CHECK(agent.dump().functions[0].code == std::string(kLongCode, sizeof kLongCode));
}

TEST_CASE("the cap holds, with room to report the loss and to close") {
  const uint64_t cap = GENERATE(range(4096, 4096 + 400, 37));
  const TestAgent agent(OP_FORMAT_PERF, cap);
  size_t written = 0;
  while (write_at(agent, "f", 0x1000 * (written + 1)) == 0) ++written;
  CHECK(errno == EFBIG);
  CHECK(write_at(agent, "f", 0x100) == EFBIG);
  CHECK(op_close_agent(agent) == 0);
  CHECK(fs::file_size(agent.path()) <= cap);
  CHECK(fs::file_size(agent.path()) > cap - 500);
  const SeenDump dump = agent.dump();
  CHECK(dump.functions.size() == written);
  CHECK(dump.losses == std::vector{EFBIG});
  CHECK(dump.closes == 1);
}

TEST_CASE("RLIMIT_FSIZE never kills the host, whenever it is lowered") {
  const ScratchDir scratch;
  const rlim_t limit = GENERATE(0, 100, 5000);
  const int result = in_child([&] {
    op_agent_t agent = open_in(scratch.path());
    int error = write_at(agent, "f", 0x1000);
    limit_file_size(limit);
    for (uint64_t vma = 0x2000; error == 0; vma += 0x1000) error = write_at(agent, "g", vma);
    send_line(agent, 0x1000, "a.c");
    op_unload_native_code(agent, 0x1000);
    op_close_agent(agent);
    return limit == 0 && open_error(scratch.path(), OP_FORMAT_PERF) != EFBIG ? 1 : error;
  });
  CHECK(result == EFBIG);
  const std::vector<fs::path> files(fs::recursive_directory_iterator(scratch.path()), {});
  REQUIRE(files.size() == 2);
  CHECK(read_dump(files[1]).functions.at(0).name == "f");
}

TEST_CASE("an unusable directory is an error") {
  const ScratchDir scratch;
  const op_format format = GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE);
  write_file(scratch / "file", "");
  CHECK(open_error(scratch / "missing/below", format) == ENOENT);
  CHECK(open_error(scratch / "file", format) == ENOTDIR);
  CHECK(open_error(std::string(5000, 'd'), format) == ENAMETOOLONG);
  CHECK(open_error(scratch / "new", format) == 0);
  mkdir((scratch / "read-only").c_str(), 0555);
  CHECK(in_child([&] {
          constexpr uid_t kNobody = 65534;
          if (geteuid() == 0 && setuid(kNobody) != 0) return 0;
          return open_error(scratch / "read-only", format);
        }) == EACCES);
}

TEST_CASE("what is planted at OProfile's fixed path is neither followed nor changed") {
  const ScratchDir scratch;
  const std::string path = scratch / (std::to_string(getpid()) + ".dump");
  write_file(scratch / "victim", "precious");
  SECTION("a symbolic link") {
    fs::create_symlink(scratch / "victim", path);
  }
  SECTION("a dangling link") {
    fs::create_symlink(scratch / "absent", path);
  }
  SECTION("a hard link") {
    fs::create_hard_link(scratch / "victim", path);
  }
  SECTION("a file that is no dump") {
    write_file(path, "precious");
  }
  SECTION("a pipe") {
    mkfifo(path.c_str(), 0600);
  }
  SECTION("a directory") {
    fs::create_directory(path);
  }
  CHECK(open_error(scratch.path(), OP_FORMAT_OPROFILE) == EEXIST);
  CHECK(read_file(scratch / "victim") == "precious");
  CHECK(!fs::exists(scratch / "absent"));
  CHECK((!fs::is_regular_file(path) || read_file(path) == "precious"));
}

TEST_CASE("an OProfile dump of an earlier process with this pid is replaced") {
  const TestAgent earlier(OP_FORMAT_OPROFILE);
  REQUIRE(write_at(earlier, "stale", 0x1000) == 0);
  op_close_agent(earlier);
  write_file(earlier.path(), read_file(earlier.path()).replace(24, 8, 8, '\0'));
  CHECK(open_error(earlier.directory().path(), OP_FORMAT_OPROFILE) == 0);
  CHECK(earlier.dump().functions.empty());
}

TEST_CASE("writers wait for opjitconv's lock, but not for ever, and drop nothing") {
  const TestAgent agent(OP_FORMAT_OPROFILE);
  const int reader = open(agent.path().c_str(), O_RDONLY);
  REQUIRE(flock(reader, LOCK_EX) == 0);
  std::thread writer([&] { write_at(agent, "waited", 0x1000); });
  usleep(50'000);
  const std::string while_locked = agent.dump().names();
  flock(reader, LOCK_UN);
  writer.join();
  CHECK(while_locked.empty());

  REQUIRE(flock(reader, LOCK_EX | LOCK_NB) == 0);
  CHECK(write_at(agent, "stuck", 0x2000) == 0);
  close(reader);
  CHECK(agent.dump().names() == "waited stuck");
}

TEST_CASE("a descriptor that the host closed and reused is left alone") {
  const TestAgent agent(GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE));
  const std::string host_file = agent.directory() / "host";
  const int host_fd = open(host_file.c_str(), O_RDWR | O_CREAT, 0600);
  const int stolen = descriptor_of(agent.path());
  CHECK(fcntl(stolen, F_GETFD) == FD_CLOEXEC);
  REQUIRE(write_at(agent, "before", 0x1000) == 0);
  REQUIRE(dup2(host_fd, stolen) == stolen);

  SECTION("and the dump is opened again") {
    CHECK(write_at(agent, "after", 0x2000) == 0);
    close(descriptor_of(agent.path()));
    CHECK(send_line(agent, 0x2000, "a.c") == 0);
    CHECK(agent.dump().names() == "before after");
  }
  SECTION("as is a link that replaced the dump") {
    fs::remove(agent.path());
    fs::create_symlink(host_file, agent.path());
    CHECK(write_at(agent, "after", 0x2000) == EBADF);
  }
  op_close_agent(agent);
  CHECK(fs::file_size(host_file) == 0);
  CHECK(close(stolen) == 0);
  close(host_fd);
}

TEST_CASE("each allocation may fail") {
  const ScratchDir scratch;
  const op_format format = GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE);
  const op_method method{"f", "a.c"};
  const op_inline_frame frame{0, 1, OP_NO_CALLER};
  const op_inline_range range{0, 8, 0};
  op_function function = function_at("f", 0x1000, sizeof kLongCode);
  function.code = kLongCode;
  function.methods = &method;
  function.frames = &frame;
  function.ranges = &range;
  function.method_count = function.frame_count = function.range_count = 1;

  long failing = 0;
  for (bool failed = true; failed; ++failing) {
    const std::string directory = scratch / std::to_string(failing);
    g_allocations_until_failure = failing;
    op_agent_t agent = open_in(directory, format);
    int error = agent == nullptr ? errno : outcome(op_write_function(agent, &function));
    if (error == 0) error = send_line(agent, 0x1010, "b.c");
    if (error == 0) error = outcome(op_move_native_code(agent, 0x1000, 0x2000));
    if (error == 0) error = outcome(op_unload_native_code(agent, 0x2000));
    failed = std::exchange(g_allocations_until_failure, -1) < 0;
    REQUIRE((error == 0 || (failed && error == ENOMEM)));
    if (agent == nullptr) continue;
    REQUIRE(write_at(agent, "recovered", 0x3000) == 0);
    const SeenDump dump = read_dump(dump_path(agent));
    CHECK(dump.functions.back().name == "recovered");
    if (error == 0) CHECK(dump.functions.at(0).lines.find("16 b.c:7") != std::string::npos);
    op_close_agent(agent);
  }
  CHECK(failing > 8);
}

TEST_CASE("a forked child gets its own dump with the code it inherited") {
  const TestAgent agent(GENERATE(OP_FORMAT_PERF, OP_FORMAT_OPROFILE));
  REQUIRE(write_at(agent, "gone", 0x1000) == 0);
  REQUIRE(write_at(agent, "lined", 0x2000) == 0);
  REQUIRE(write_at(agent, "plain", 0x3000) == 0);
  REQUIRE(send_line(agent, 0x2000, "a.c") == 0);
  REQUIRE(op_unload_native_code(agent, 0x1000) == 0);
  REQUIRE(op_move_native_code(agent, 0x2000, 0x1000) == 0);
  const std::string before = read_file(agent.path());
  CHECK(in_child([&] { return op_close_agent(agent); }) == 0);
  CHECK(read_file(agent.path()) == before);

  // The grandchild writes after its parent has changed the records that it must copy.
  const std::string note = agent.directory() / "child";
  REQUIRE(in_child([&] {
            int ready[2];
            if (write_at(agent, "child", 0x4000) != 0 || pipe(ready) != 0) return 1;
            if (fork() == 0) {
              char byte = 0;
              if (read(ready[0], &byte, 1) != 1 || write_at(agent, "own", 0x5000) != 0) _exit(1);
              write_file(note, dump_path(agent));
              _exit(0);
            }
            int status = send_line(agent, 0x3000, "later.c");
            if (status != 0 || write(ready[1], "", 1) != 1) return 1;
            wait(&status);
            return status;
          }) == 0);
  CHECK(read_file(agent.path()) == before);
  const SeenDump dump = read_dump(read_file(note));
  REQUIRE(dump.names() == "lined plain child own");
  CHECK(dump.functions[0].vma == 0x1000);
  CHECK(dump.functions[0].lines.starts_with("0 a.c:7"));
  CHECK(dump.functions[0].pid == dump.functions[3].pid);
  CHECK(dump.functions[1].lines.empty());
  CHECK(dump.functions[1].code == std::string(kLongCode, sizeof kLongCode));
}

TEST_CASE("fork does not deadlock while another thread writes") {
  const TestAgent agent;
  std::atomic<bool> done = false;
  std::thread writer([&] {
    while (!done) {
      op_write_native_code(agent, "parent", 0x1000, kLongCode, 8);
      std::this_thread::yield();
    }
  });
  int failures = 0;
  for (int i = 0; i < 20; ++i) {
    failures += in_child([&] { return write_at(agent, "child", 0x2000); }) != 0 ? 1 : 0;
  }
  done = true;
  writer.join();
  CHECK(failures == 0);
  CHECK(agent.dump().names().find("child") == std::string::npos);
}

TEST_CASE("what has returned survives SIGKILL") {
  const TestAgent agent;
  const std::string note = agent.directory() / "child";
  CHECK(in_child([&] {
          write_file(note, dump_path(agent));
          write_at(agent, "lined", 0x1000);
          send_line(agent, 0x1000, "a.c");
          write_at(agent, "last", 0x2000);
          return raise(SIGKILL);
        }) == -SIGKILL);
  CHECK(read_dump(read_file(note)).names() == "lined last");
}

TEST_CASE("a cancelled thread does not leave the library locked") {
  const TestAgent agent;
  std::thread([&] {
    pthread_cancel(pthread_self());
    write_at(agent, "f", 0x1000);
    send_line(agent, 0x1000, "a.c");
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }).join();
  CHECK(write_at(agent, "g", 0x2000) == 0);
  CHECK(agent.dump().names() == "f g");
}
