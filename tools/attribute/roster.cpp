#include "tools/attribute/roster.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "tools/base/text.h"

namespace jitagent::attribute {
namespace {

bool is_named_by(const std::string& pattern, int32_t id, const std::string& name) {
  return pattern == name || pattern == std::to_string(id) ||
         fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

template <typename Row>
void set_lifetime(Row& row, uint64_t start_ns, uint64_t end_ns, const profile::Profile& profile) {
  row.start_ns = std::clamp(start_ns, profile.start_ns, profile.end_ns);
  if (end_ns != process::kNever) row.end_ns = std::clamp(end_ns, row.start_ns, profile.end_ns);
}

// A thread runs on in the kernel for a while after its exit is recorded.
template <typename Row>
void include_time(Row& row, uint64_t time_ns) {
  row.start_ns = std::min(row.start_ns, time_ns);
  if (row.end_ns) row.end_ns = std::max(*row.end_ns, time_ns);
}

// The command that was recorded, without its directory and without the flags that would bury its
// main class. Empty where the recorder attached to a process.
std::string short_command(std::string_view command_line, const runtimes::Runtime& runtime) {
  constexpr std::string_view kBeforeCommand = " -- ";
  const size_t separator = command_line.find(kBeforeCommand);
  if (separator == std::string_view::npos) return "";
  Strings words = split(command_line.substr(separator + kBeforeCommand.size()), " ");
  if (words.empty()) return "";
  words[0] = std::string(base_name(words[0]));
  // With perf's -p or -a, the command only sets the duration.
  if (words[0] == "sleep" || words == Strings{"cat"}) return "";
  std::erase_if(words,
                [&](auto& word) { return runtimes::matches_any(runtime.tuning_flags, word); });
  return join(words, " ");
}

}  // namespace

bool Roster::wants(const process::Process& process) const {
  // Unless a mapping gave the whole name, the kernel's part of it is all that there is.
  return options_.processes.empty() || std::ranges::any_of(options_.processes, [&](auto& pattern) {
           return is_named_by(pattern, process.pid, process.name) ||
                  (process.name != base_name(process.executable) &&
                   runtimes::Runtime::is_prefix_of(process.name, pattern));
         });
}

bool Roster::wants(const process::Thread& thread, const std::string& name, bool is_whole,
                   const runtimes::Runtime& runtime) {
  const std::vector<std::string>& patterns = options_.threads;
  // The kernel's name counts if it is another one, as "java" is for "main", and not a mere part.
  const bool has_two_names = is_whole && !runtime.is_cut_from(thread.name, name);
  if (patterns.empty() || std::ranges::any_of(patterns, [&](auto& pattern) {
        return is_named_by(pattern, thread.tid, name) ||
               (has_two_names && is_named_by(pattern, thread.tid, thread.name));
      })) {
    return true;
  }
  const auto fitting = std::ranges::find_if(
      patterns, [&](auto& pattern) { return !is_whole && runtime.is_cut_from(name, pattern); });
  if (fitting != patterns.end()) cut_name_by_pattern_.emplace(*fitting, name);
  return fitting != patterns.end();
}

Roster::Admission Roster::decide(const process::Thread& thread) {
  const process::Process& process = *thread.process;
  if (!wants(process)) return {Skip::kProcess};
  const runtimes::Runtime& runtime = locator_.runtime_of(process);
  profile::Thread row;
  row.tid = thread.tid;
  row.name = thread.name.empty() ? process.name : thread.name;
  row.role = runtime.role_of(row.name);
  const auto [names, is_new] = whole_names_.try_emplace(&process);
  if (is_new) names->second = jit_code::find_thread_names(process, locator_.dumps_of(process));
  const auto whole = names->second.find(&thread);
  const bool is_whole = whole != names->second.end();
  if (is_whole) row.name = whole->second;
  // A dump names only the threads that run the program's code, whatever they are called.
  if (is_whole && row.role == profile::ThreadRole::kGc)
    row.role = profile::ThreadRole::kApplication;
  if (!wants(thread, row.name, is_whole, runtime)) return {Skip::kThread};
  row.process = admit(process);
  set_lifetime(row, thread.start_ns, std::min(thread.end_ns, process.end_ns), profile_);
  return {Skip::kNone, profile_.threads.add(std::move(row)), &runtime};
}

profile::ProcessId Roster::admit(const process::Process& process) {
  const auto [entry, is_new] = processes_.try_emplace(process.index);
  if (is_new) {
    profile::Process row;
    row.pid = process.pid;
    row.name = process.name;
    row.executable = process.executable;
    set_lifetime(row, process.start_ns, process.end_ns, profile_);
    entry->second = {&process, profile_.processes.add(std::move(row))};
  }
  return entry->second.second;
}

void Roster::count_sample(profile::ThreadId thread, uint64_t time_ns) {
  profile::Thread& row = profile_.threads[thread];
  ++row.sample_count;
  include_time(row, time_ns);
  include_time(profile_.processes[row.process], time_ns);
}

void Roster::finish() {
  for (const auto& [pattern, name] : cut_name_by_pattern_) {
    profile_.diagnosis.warnings.push_back(
        {"thread_name_cut",
         fmt::format("'{}' matched every thread that the kernel knows as '{}': their whole names "
                     "were not recorded",
                     pattern, name),
         "Name a thread by its tid. `jitagent report --by thread` lists them."});
  }
  const auto busiest = std::ranges::max_element(profile_.threads, {}, [](auto& thread) {
    return std::pair(thread.role == profile::ThreadRole::kApplication, thread.sample_count);
  });
  for (const auto& [index, entry] : processes_) {
    if (entry.second != busiest->process) continue;
    profile_.title = short_command(profile_.command_line, locator_.runtime_of(*entry.first));
    if (profile_.title.empty()) profile_.title = entry.first->name;
  }
}

}  // namespace jitagent::attribute
