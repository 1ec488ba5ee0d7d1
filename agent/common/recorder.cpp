#include "agent/common/recorder.h"

#include <fmt/format.h>

#include <climits>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <iterator>

#include "agent/common/messages.h"
#include "libopagent/setting_text.h"

namespace jitagent::agent {
namespace {

struct Fault {
  int error;
  std::string_view warning;
};

// The first is the one that the user asked for; the last stands for all that are not listed.
constexpr Fault kFaults[] = {
    {EFBIG, "the dump has reached its size limit; raise max-size= (or ulimit -f)"},
    {ENOSPC, "the dump's disk is full; free space or choose another dir="},
    {EDQUOT, "the disk quota is used up; free space or choose another dir="},
    {ENOMEM, "out of memory; lines=off needs less"},
    {EBADF, "the application closed the dump, which is no longer at its path; restart the agent"},
    {0, "cannot record some code: "},
};
constexpr uint32_t kOnlyTheCap = 1;

// Formats without allocating: the fault may be that memory has run out.
template <typename... Values>
void say_formatted(fmt::format_string<Values...> format, Values&&... values) noexcept {
  char text[1024];
  try {
    say({text, fmt::format_to_n(text, sizeof text, format, std::forward<Values>(values)...).out});
  } catch (...) {
    say("cannot format a message");
  }
}

std::string_view variable(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

std::string explain_open_failure(const Options& options, int error) {
  if (error == EINVAL) {
    const std::string_view format = variable("OPAGENT_FORMAT");
    if (options.format == OP_FORMAT_DEFAULT && !format.empty() &&
        !setting_text::parse_format(format)) {
      return fmt::format("OPAGENT_FORMAT takes perf or oprofile, not '{}'", format);
    }
    const std::string_view size = variable("OPAGENT_MAX_SIZE");
    if (!size.empty() && !setting_text::parse_size_cap(size)) {
      return fmt::format("OPAGENT_MAX_SIZE takes a whole size of at least 1k, not '{}'", size);
    }
  }
  std::string_view directory = options.dir.empty() ? variable("JITDUMPDIR") : options.dir;
  if (directory.empty()) directory = "/tmp";
  const char* cure = "name a writable directory with dir=";
  if (error == ENOENT) cure = "create the directory, or name another with dir=";
  if (error == EPERM) cure = "if it is mounted noexec, perf cannot use it; name another with dir=";
  if (error == EEXIST) cure = "remove what stands at the dump's path, or name another with dir=";
  if (error == EFBIG) cure = "raise ulimit -f";
  if (error == EMFILE) cure = "raise ulimit -n";
  return fmt::format("cannot create a dump in {} ({}); {}", directory, strerror(error), cure);
}

}  // namespace

bool Recorder::start(const Options& options) {
  op_agent_options wanted{};
  wanted.size = sizeof wanted;
  wanted.directory = options.dir.c_str();
  wanted.max_size = options.max_size;
  wanted.format = options.format;
  wanted.flags = options.perf ? 0 : OP_NOT_FOR_PERF;
  op_agent_t handle = op_open_agent_with_options(&wanted);
  if (handle == nullptr) {
    say(explain_open_failure(options, errno) + ". Nothing is recorded; the application runs on.");
    return false;
  }
  full_ = false;
  verbose_ = options.verbose;
  warned_kinds_ = 0;
  written_ = unloaded_ = lost_ = 0;
  handle_ = handle;

  char path[PATH_MAX];
  if (options.verbose && op_get_dump_path(handle, path, sizeof path) > 0) {
    say_formatted("writing {}", std::string_view(path));
  }
  return true;
}

void Recorder::stop() noexcept {
  op_agent_t handle = handle_.exchange(nullptr);
  if (handle == nullptr) return;
  op_close_agent(handle);  // a dump without its closing record is as good
  if (verbose_ || (lost_ != 0 && warned_kinds_ != kOnlyTheCap)) {
    say_formatted("recorded {} functions and {} unloads, lost {} functions", written_.load(),
                  unloaded_.load(), lost_.load());
  }
}

bool Recorder::accepts_function() noexcept {
  if (full_) ++lost_;
  return is_open() && !full_;
}

bool Recorder::write(const op_function& function) noexcept {
  op_agent_t handle = handle_;
  if (op_write_function(handle, &function) == 0) {
    ++written_;
    return true;
  }
  if (handle != nullptr && handle == handle_) count_lost(errno);
  return false;
}

template <typename Write>
bool Recorder::try_write(Write write) noexcept {
  op_agent_t handle = handle_;
  if (handle == nullptr || full_) return false;
  if (write(handle) == 0) return true;
  if (handle == handle_) warn_once(errno);
  return false;
}

void Recorder::unload(uint64_t vma, uint64_t end_time_ns) noexcept {
  if (try_write(
          [&](op_agent_t dump) { return op_unload_native_code_at(dump, vma, end_time_ns); })) {
    ++unloaded_;
  }
}

void Recorder::describe_vm(op_vm_kind kind, const char* name, const char* version,
                           uint64_t complete_since_ns) noexcept {
  const op_vm vm{sizeof vm, kind, name, version, complete_since_ns};
  try_write([&](op_agent_t dump) { return op_describe_vm(dump, &vm); });
}

void Recorder::describe_interpreter(const op_interpreter& interpreter) noexcept {
  try_write([&](op_agent_t dump) { return op_describe_interpreter(dump, &interpreter); });
}

void Recorder::write_methods(std::span<const op_interpreted_method> methods,
                             uint64_t start_time_ns) noexcept {
  try_write([&](op_agent_t dump) {
    return op_write_interpreted_methods(dump, methods.data(), methods.size(), start_time_ns);
  });
}

void Recorder::write_thread_name(uint32_t tid, const char* name) noexcept {
  try_write([&](op_agent_t dump) { return op_write_thread_name(dump, tid, name); });
}

void Recorder::count_lost(int error) noexcept {
  ++lost_;
  op_report_loss(handle_, error);
  warn_once(error);
}

void Recorder::warn_once(int error) noexcept {
  // No later code is written, whichever record it was that did not fit.
  if (error == EFBIG && !full_.exchange(true)) op_report_loss(handle_, error);
  size_t kind = 0;
  while (kind + 1 < std::size(kFaults) && kFaults[kind].error != error) ++kind;
  if ((warned_kinds_.fetch_or(1U << kind) & (1U << kind)) != 0) return;
  say_formatted("{}{}. From here on perf may show code without a name, or with an earlier one.",
                kFaults[kind].warning, kFaults[kind].error == 0 ? strerror(error) : "");
}

uint64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

}  // namespace jitagent::agent
