// An agent's dump: opens it from the options, writes through libopagent, and turns faults into one
// warning per kind and a count. Every function is thread-safe; start() and stop() must not race
// with each other. It needs no constructor or destructor to run, so it can be a global.
#pragma once

#include <cxxabi.h>

#include <atomic>
#include <cerrno>
#include <new>
#include <span>

#include "agent/common/options.h"
#include "libopagent.h"

namespace jitagent::agent {

class Recorder {
 public:
  // False after saying why the dump could not be opened.
  bool start(const Options& options);
  // Ends the dump and reports what was lost. Later writes are dropped silently.
  void stop() noexcept;

  bool is_open() const { return handle_ != nullptr; }

  // Ask before describing a function: false when there is no dump, or it is full, which counts the
  // function as lost.
  bool accepts_function() noexcept;

  // False when the function is not in the dump.
  bool write(const op_function& function) noexcept;
  void unload(uint64_t vma, uint64_t end_time_ns = 0) noexcept;

  // What the dump says of the VM. Each is dropped silently when there is no dump, or it is full.
  void describe_vm(op_vm_kind kind, const char* name, const char* version,
                   uint64_t complete_since_ns) noexcept;
  void describe_interpreter(const op_interpreter& interpreter) noexcept;
  void write_methods(std::span<const op_interpreted_method> methods,
                     uint64_t start_time_ns) noexcept;
  void write_thread_name(uint32_t tid, const char* name) noexcept;

  bool has_room() const { return is_open() && !full_; }

  // Counts a function that did not reach the dump because of this errno.
  void count_lost(int error) noexcept;

  // Runs a callback's work so that no exception reaches the VM.
  template <typename Work>
  void guard(Work&& work) noexcept {
    // A thread's first throw has the loader allocate this, and abort if it cannot. So it must exist
    // before memory runs out.
    [[maybe_unused]] const void* volatile exception_state = abi::__cxa_get_globals();
    try {
      work();
    } catch (const std::bad_alloc&) {
      count_lost(ENOMEM);
    } catch (...) {
      count_lost(ENOTRECOVERABLE);
    }
  }

 private:
  // Calls write(handle), which returns as libopagent does. True if that succeeded.
  template <typename Write>
  bool try_write(Write write) noexcept;
  void warn_once(int error) noexcept;

  std::atomic<op_agent_t> handle_ = nullptr;
  std::atomic<bool> full_ = false;
  std::atomic<bool> verbose_ = false;
  std::atomic<uint32_t> warned_kinds_ = 0;
  std::atomic<uint64_t> written_ = 0;
  std::atomic<uint64_t> unloaded_ = 0;
  std::atomic<uint64_t> lost_ = 0;
};

// CLOCK_MONOTONIC, the clock of op_function::start_time_ns.
uint64_t monotonic_ns();

}  // namespace jitagent::agent
