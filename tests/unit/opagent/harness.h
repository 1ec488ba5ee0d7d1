// An agent in a scratch directory, and its dump as perf or opjitconv would read it. The parsers use
// plain offsets, not the wire headers, so that they also check those.
#pragma once

#include <cerrno>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "libopagent.h"
#include "tests/support/scratch.h"

namespace jitagent::test {

struct SeenFunction {
  std::string name;
  uint64_t vma = 0;
  uint64_t size = 0;
  uint64_t timestamp = 0;
  uint64_t index = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string code;
  std::string lines;  // "0 a.c:1, 16 a.c:2", by offset
  std::string trailer;
  std::string unwind_table;
  uint64_t shadow_vma = 0;
  uint64_t shadow_size = 0;
};

struct SeenDump {
  uint64_t timestamp = 0;
  uint64_t flags = 0;
  std::vector<SeenFunction> functions;
  std::vector<uint64_t> unloads;
  std::vector<int> losses;
  int closes = 0;

  std::string names() const;  // separated by spaces
};

// Either format. Throws unless the file is whole.
SeenDump read_dump(const std::string& path);

class TestAgent {
 public:
  explicit TestAgent(op_format format = OP_FORMAT_PERF, uint64_t max_size = 0);
  ~TestAgent() { op_close_agent(handle_); }

  operator op_agent_t() const { return handle_; }
  const ScratchDir& directory() const { return directory_; }
  const std::string& path() const { return path_; }
  SeenDump dump() const { return read_dump(path_); }

 private:
  ScratchDir directory_;
  op_agent_t handle_;
  std::string path_;
};

op_agent_t open_in(const std::string& directory, op_format format = OP_FORMAT_PERF,
                   uint64_t max_size = 0);
std::string dump_path(op_agent_t handle);
op_function function_at(const char* name, uint64_t vma, uint64_t size);
uint64_t now_ns();

// 0 for success, else the errno.
inline int outcome(int result) {
  return result == -1 ? errno : result;
}

// Runs `body` in a forked child. Gives its result, or minus the signal that killed it.
int in_child(const std::function<int()>& body);

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { unsetenv(name_); }

 private:
  const char* name_;
};

// Faults in libopagent's own calls. Negative: none.
extern long g_allocations_until_failure;
extern long g_free_disk_bytes;
extern long g_longest_write;

inline constexpr char kCode[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+-";
inline constexpr unsigned kSize = sizeof kCode - 1;

inline uint64_t address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

inline int send_lines(op_agent_t agent, const void* code,
                      const std::vector<debug_line_info>& lines) {
  return outcome(op_write_debug_line_info(agent, code, lines.size(), lines.data()));
}

}  // namespace jitagent::test
