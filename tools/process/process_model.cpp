#include "tools/process/process_model.h"

#include <algorithm>
#include <array>
#include <utility>

#include "tools/base/proc.h"
#include "tools/base/text.h"

namespace jitagent::process {
namespace {

using events::kCommLength;

uint64_t thread_key(const Process& process, int32_t tid) {
  return uint64_t{process.index} << 32 | static_cast<uint32_t>(tid);
}

// The first also stands for earlier times: perf's own clock differs a little between CPUs.
template <typename Life>
Life& alive_at(const std::vector<Life*>& lives, uint64_t time_ns) {
  const auto started = [&](const Life* life) { return life->start_ns <= time_ns; };
  return **(std::partition_point(lives.begin() + 1, lives.end(), started) - 1);
}

// The file that the name was cut from. After a link or a script there is none; then it is the
// first file, which the kernel maps before the interpreter and libraries.
const Mapping* find_executable(const Process& process) {
  const Mapping* first = nullptr;
  for (const Mapping& mapping : process.mappings) {
    if (is_anonymous(mapping) || !mapping.path.starts_with('/')) continue;
    if (base_name(path_of(mapping)).substr(0, kCommLength) == process.name) return &mapping;
    if (first == nullptr) first = &mapping;
  }
  return first;
}

}  // namespace

bool is_anonymous(const Mapping& mapping) {
  constexpr std::array kPrefixes = {"//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV"};
  const std::string& path = mapping.path;
  return path.empty() || (path.starts_with('[') && path != "[vdso]") ||
         std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](const char* prefix) { return path.starts_with(prefix); });
}

std::string_view path_of(const Mapping& mapping) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string_view path = mapping.path;
  if (path.ends_with(kDeleted)) path.remove_suffix(kDeleted.size());
  return path;
}

bool is_still_running(const Process& process) {
  return process.end_ns == kNever && !held_files(process.pid, process.executable).empty();
}

std::vector<std::string_view> mapped_paths(const Process& process) {
  std::vector<std::string_view> paths;
  for (const Process* owner = &process; owner != nullptr; owner = owner->parent) {
    for (const Mapping& mapping : owner->mappings) paths.push_back(path_of(mapping));
  }
  return paths;
}

const Mapping* find_mapping(const Process& process, uint64_t address, uint64_t time_ns,
                            Validity& validity) {
  Validity before_fork;
  Validity* narrowed = &validity;
  for (const Process* owner = &process; owner != nullptr; owner = owner->parent) {
    const uint32_t index = owner->history.around_time(address, time_ns, *narrowed).earlier;
    if (index != AddressHistory::kNone) return &owner->mappings[index];
    time_ns = owner->start_ns;
    narrowed = &before_fork;
  }
  return nullptr;
}

ProcessModel::ProcessModel(std::vector<Change> changes) {
  std::vector<std::pair<uint64_t, Change*>> by_time;
  by_time.reserve(changes.size());
  for (Change& change : changes) {
    by_time.emplace_back(std::visit([](const auto& c) { return c.time_ns; }, change), &change);
  }
  std::sort(by_time.begin(), by_time.end());
  for (const auto& entry : by_time) std::visit([this](auto& c) { apply(c); }, *entry.second);

  finish(kernel_);
  for (Process& process : processes_) finish(process);
  // A process has ended only when its last thread has: the main thread may be the first to exit.
  for (Process& process : processes_) {
    if (std::ranges::find(process.threads, process.pid, &Thread::tid) == process.threads.end())
      continue;
    const Thread* last = std::ranges::max(process.threads, {}, &Thread::end_ns);
    process.end_ns = std::min(process.end_ns, last->end_ns);
  }
}

void ProcessModel::apply(Mapping& mapping) {
  using events::CpuMode;
  if (mapping.mode == CpuMode::kGuestKernel || mapping.mode == CpuMode::kGuestUser) return;
  Process& process = mapping.mode == CpuMode::kKernel ? kernel_ : current_process(mapping.pid);
  if (mapping.executable) process.mappings.push_back(std::move(mapping));
}

void ProcessModel::apply(const events::Comm& comm) {
  Process& process = comm.exec ? start_process(comm.pid, comm.time_ns) : current_process(comm.pid);
  if (comm.exec) start_thread(process, comm.tid, comm.time_ns);
  current_thread(process, comm.tid).name = comm.name;
  // A program keeps the name that it was started with; a forked worker may choose its own.
  if (comm.tid == comm.pid && !process.started_by_exec) process.name = comm.name;
  process.started_by_exec |= comm.exec;
}

void ProcessModel::apply(const events::Task& task) {
  if (task.synthesized) return;
  if (task.exit) {
    current_thread(current_process(task.pid), task.tid).end_ns = task.time_ns;
    return;
  }
  Process* process = &current_process(task.parent_pid);
  const std::string thread_name = current_thread(*process, task.parent_tid).name;
  if (task.pid != task.parent_pid) {
    const Process* parent = std::exchange(process, &start_process(task.pid, task.time_ns));
    process->parent = parent;
    process->name = parent->name;
  }
  start_thread(*process, task.tid, task.time_ns).name = thread_name;
}

// Parents are finished before their children.
void ProcessModel::finish(Process& process) {
  std::vector<Claim> claims;
  for (const Mapping& mapping : process.mappings) {
    claims.push_back({mapping.runtime_addr, mapping.runtime_addr + mapping.size, mapping.time_ns});
  }
  process.history = AddressHistory(claims);

  if (process.parent != nullptr) {
    process.executable = process.parent->executable;
  } else if (const Mapping* executable = find_executable(process)) {
    process.executable = path_of(*executable);
  }
  const std::string_view file = base_name(process.executable);
  if (process.name.empty() || file.substr(0, kCommLength) == process.name) process.name = file;
  if (process.name.empty()) process.name = process.pid == 0 ? "swapper" : "[unknown]";
}

const Thread& ProcessModel::thread_at(int32_t pid, int32_t tid, uint64_t time_ns) {
  std::vector<Process*>& processes = processes_by_pid_[pid];
  if (processes.empty()) finish(start_process(pid, 0));
  const Process& process = alive_at(processes, time_ns);
  std::vector<Thread*>& threads = threads_by_key_[thread_key(process, tid)];
  if (threads.empty()) start_thread(process, tid, process.start_ns);
  return alive_at(threads, time_ns);
}

Process& ProcessModel::start_process(int32_t pid, uint64_t time_ns) {
  std::vector<Process*>& lives = processes_by_pid_[pid];
  if (!lives.empty()) lives.back()->end_ns = std::min(lives.back()->end_ns, time_ns);
  Process& process = processes_.emplace_back();
  process.index = processes_.size() - 1;
  process.pid = pid;
  process.start_ns = time_ns;
  lives.push_back(&process);
  return process;
}

Process& ProcessModel::current_process(int32_t pid) {
  const std::vector<Process*>& lives = processes_by_pid_[pid];
  return lives.empty() ? start_process(pid, 0) : *lives.back();
}

Thread& ProcessModel::start_thread(const Process& process, int32_t tid, uint64_t time_ns) {
  std::vector<Thread*>& lives = threads_by_key_[thread_key(process, tid)];
  if (!lives.empty()) lives.back()->end_ns = std::min(lives.back()->end_ns, time_ns);
  Thread& thread = threads_.emplace_back();
  thread.index = threads_.size() - 1;
  thread.process = &process;
  thread.tid = tid;
  thread.start_ns = time_ns;
  lives.push_back(&thread);
  processes_[process.index].threads.push_back(&thread);
  return thread;
}

Thread& ProcessModel::current_thread(const Process& process, int32_t tid) {
  const std::vector<Thread*>& lives = threads_by_key_[thread_key(process, tid)];
  return lives.empty() ? start_thread(process, tid, process.start_ns) : *lives.back();
}

}  // namespace jitagent::process
