// Processes, threads and mappings over the whole time of a recording.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "tools/events/records.h"
#include "tools/process/address_history.h"

namespace jitagent::process {

using events::Mapping;
using Change = std::variant<Mapping, events::Comm, events::Task>;

// Memory that no file on disk describes: where generated code lives.
bool is_anonymous(const Mapping& mapping);
// Without the " (deleted)" that the kernel may append.
std::string_view path_of(const Mapping& mapping);

struct Thread;

// One program in one pid, from its fork or exec to its exit or next exec.
struct Process {
  uint32_t index = 0;
  int32_t pid = 0;
  uint64_t start_ns = 0;  // 0: before the recording
  uint64_t end_ns = kNever;
  const Process* parent = nullptr;  // whose memory it inherited at start_ns
  bool started_by_exec = false;
  std::string name;
  std::string executable;
  std::vector<Mapping> mappings;  // its own executable ones, by time
  std::vector<const Thread*> threads;
  AddressHistory history;  // of `mappings`
};

struct Thread {
  uint32_t index = 0;
  const Process* process = nullptr;
  int32_t tid = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = kNever;
  std::string name;  // the last it had; may be empty
};

// References to processes, threads and mappings stay valid while the model lives.
class ProcessModel {
 public:
  // The changes may come in any order: they are sorted by time first, which also binds mappings
  // to a name, and children to their parents' mappings, whichever record came first.
  explicit ProcessModel(std::vector<Change> changes);
  ProcessModel(const ProcessModel&) = delete;
  ProcessModel& operator=(const ProcessModel&) = delete;

  // Makes up a thread, and a process, that no record announced.
  const Thread& thread_at(int32_t pid, int32_t tid, uint64_t time_ns);

  const std::deque<Process>& processes() const { return processes_; }
  // The kernel and its modules.
  const Process& kernel() const { return kernel_; }

 private:
  void apply(Mapping& mapping);
  void apply(const events::Comm& comm);
  void apply(const events::Task& task);
  void finish(Process& process);
  Process& start_process(int32_t pid, uint64_t time_ns);
  Process& current_process(int32_t pid);
  Thread& start_thread(const Process& process, int32_t tid, uint64_t time_ns);
  Thread& current_thread(const Process& process, int32_t tid);

  Process kernel_;
  std::deque<Process> processes_;
  std::deque<Thread> threads_;
  std::unordered_map<int32_t, std::vector<Process*>> processes_by_pid_;  // each by time
  std::unordered_map<uint64_t, std::vector<Thread*>> threads_by_key_;    // each by time
};

// Whether its pid still runs its program on this machine, so that /proc can be asked about it.
bool is_still_running(const Process& process);

// Of all that it ever mapped or inherited.
std::vector<std::string_view> mapped_paths(const Process& process);

// The process's own mapping at this time or, failing that, the one it inherited. May be null.
const Mapping* find_mapping(const Process& process, uint64_t address, uint64_t time_ns,
                            Validity& validity);

}  // namespace jitagent::process
