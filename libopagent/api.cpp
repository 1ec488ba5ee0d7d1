// The exported functions: handles, argument checks and errno.

#include <cerrno>
#include <new>

#include "libopagent.h"
#include "libopagent/cfi/table.h"
#include "libopagent/function_check.h"
#include "libopagent/writer.h"

#define OP_EXPORT extern "C" __attribute__((visibility("default")))

namespace jitagent::opagent {
namespace {

// Handles are numbers that are never reused, so a closed one is an error, not freed memory.
struct Agent {
  uintptr_t handle;
  Agent* next;
  Writer writer;
};

Agent* g_agents = nullptr;
uintptr_t g_last_handle = 0;

// The link that points to the handle's agent, or to null.
Agent*& link_to(op_agent_t handle) {
  Agent** link = &g_agents;
  while (*link != nullptr && (*link)->handle != reinterpret_cast<uintptr_t>(handle)) {
    link = &(*link)->next;
  }
  return *link;
}

void destroy(Agent* agent) {
  agent->~Agent();
  free(agent);
}

// Runs `call`, which returns 0 or an errno. A success leaves the host's errno alone.
template <typename Call>
int c_result(Call call) {
  const int host_errno = errno;
  const int error = call();
  errno = error != 0 ? error : host_errno;
  return error != 0 ? -1 : 0;
}

template <typename Use>
int with_writer(op_agent_t handle, Use use) {
  const ProcessLock lock;
  Agent* agent = link_to(handle);
  if (agent == nullptr) return EINVAL;
  agent->writer.discard_if_torn(lock.identity());
  if (const int error = agent->writer.ensure_dump(lock.identity())) return error;
  return use(agent->writer);
}

int open_agent(const op_agent_options* given, op_agent_t& handle) {
  op_agent_options options{};
  if (const int error = given ? copy_sized(given, &options, sizeof options) : 0) return error;
  const ProcessLock lock;
  static Settings settings;  // too large for a small thread's stack
  if (const int error = resolve_settings(options, settings)) return error;
  void* memory = malloc(sizeof(Agent));
  if (memory == nullptr) return ENOMEM;
  auto* agent = new (memory) Agent{++g_last_handle, g_agents, Writer(settings)};
  if (const int error = agent->writer.ensure_dump(lock.identity())) {
    destroy(agent);
    return error;
  }
  g_agents = agent;
  handle = reinterpret_cast<op_agent_t>(agent->handle);
  return 0;
}

op_agent_t open_or_null(const op_agent_options* options) {
  op_agent_t handle = nullptr;
  c_result([&] { return open_agent(options, handle); });
  return handle;
}

int write_function(op_agent_t handle, const op_function& function) {
  if (const int error = check_function(function)) return error;
  return with_writer(handle, [&](Writer& writer) { return writer.write_function(function); });
}

int unload(op_agent_t handle, uint64_t vma, uint64_t end_time_ns) {
  return with_writer(handle, [&](Writer& writer) { return writer.unload(vma, end_time_ns); });
}

}  // namespace
}  // namespace jitagent::opagent

using namespace jitagent::opagent;

OP_EXPORT op_agent_t op_open_agent() {
  return open_or_null(nullptr);
}

OP_EXPORT op_agent_t op_open_agent_with_options(const op_agent_options* options) {
  return open_or_null(options);
}

OP_EXPORT int op_close_agent(op_agent_t hdl) {
  return c_result([&] {
    const ProcessLock lock;
    Agent*& link = link_to(hdl);
    Agent* agent = link;
    if (agent == nullptr) return EINVAL;
    link = agent->next;
    agent->writer.discard_if_torn(lock.identity());
    const int error = agent->writer.close(lock.identity());
    destroy(agent);
    return error;
  });
}

OP_EXPORT int op_write_native_code(op_agent_t hdl, const char* symbol_name, uint64_t vma,
                                   const void* code, unsigned int size) {
  op_function function{};
  function.name = symbol_name;
  function.vma = vma;
  function.code = code;
  function.code_size = size;
  return c_result([&] { return write_function(hdl, function); });
}

OP_EXPORT int op_write_function(op_agent_t hdl, const op_function* function) {
  return c_result([&] {
    if (function == nullptr) return EINVAL;
    op_function known;
    if (const int error = copy_sized(function, &known, sizeof known)) return error;
    op_unwind_table table;
    if (known.unwind != nullptr) {
      if (const int error = copy_sized(known.unwind, &table, sizeof table)) return error;
      known.unwind = &table;
    }
    return write_function(hdl, known);
  });
}

OP_EXPORT int op_describe_vm(op_agent_t hdl, const op_vm* vm) {
  return c_result([&] {
    op_vm known;
    if (const int error = vm ? copy_sized(vm, &known, sizeof known) : EINVAL) return error;
    if (const int error = check_vm(known)) return error;
    return with_writer(hdl, [&](Writer& writer) { return writer.describe_vm(known); });
  });
}

OP_EXPORT int op_describe_interpreter(op_agent_t hdl, const op_interpreter* interpreter) {
  return c_result([&] {
    if (interpreter == nullptr) return EINVAL;
    op_interpreter known;
    if (const int error = copy_sized(interpreter, &known, sizeof known)) return error;
    if (const int error = check_interpreter(known)) return error;
    return with_writer(hdl, [&](Writer& writer) { return writer.describe_interpreter(known); });
  });
}

OP_EXPORT int op_write_interpreted_methods(op_agent_t hdl, const op_interpreted_method* methods,
                                           size_t method_count, uint64_t start_time_ns) {
  return c_result([&] {
    if (const int error = check_interpreted_methods(methods, method_count)) return error;
    return with_writer(hdl, [&](Writer& writer) {
      return writer.write_interpreted_methods({methods, method_count}, start_time_ns);
    });
  });
}

OP_EXPORT int op_write_thread_name(op_agent_t hdl, uint32_t tid, const char* name) {
  return c_result([&] {
    if (const int error = check_name(name)) return error;
    return with_writer(hdl, [&](Writer& writer) { return writer.write_thread_name(tid, name); });
  });
}

OP_EXPORT int op_encode_unwind_table(uint64_t vma, uint64_t code_size, const op_unwind_rule* rules,
                                     size_t rule_count, void* buffer, size_t buffer_size,
                                     op_unwind_table* table) {
  return c_result([&] {
    if (rules == nullptr || buffer == nullptr || table == nullptr || table->size < sizeof *table) {
      return EINVAL;
    }
    if (!kHostArchitecture) return ENOTSUP;
    return encode_unwind_table(*kHostArchitecture, vma, code_size, {rules, rule_count}, buffer,
                               buffer_size, *table);
  });
}

OP_EXPORT int op_write_debug_line_info(op_agent_t hdl, const void* code, size_t nr_entry,
                                       const debug_line_info* compile_map) {
  return c_result([&] {
    if (const int error = check_lines(compile_map, nr_entry)) return error;
    return with_writer(hdl, [&](Writer& writer) {
      return writer.write_lines(reinterpret_cast<uintptr_t>(code), {compile_map, nr_entry});
    });
  });
}

OP_EXPORT int op_unload_native_code(op_agent_t hdl, uint64_t vma) {
  return c_result([&] { return unload(hdl, vma, 0); });
}

OP_EXPORT int op_unload_native_code_at(op_agent_t hdl, uint64_t vma, uint64_t end_time_ns) {
  return c_result([&] { return unload(hdl, vma, end_time_ns); });
}

OP_EXPORT int op_move_native_code(op_agent_t hdl, uint64_t old_vma, uint64_t new_vma) {
  return c_result([&] {
    return with_writer(hdl, [&](Writer& writer) { return writer.move(old_vma, new_vma); });
  });
}

OP_EXPORT int op_report_loss(op_agent_t hdl, int cause) {
  return c_result([&] {
    if (cause <= 0) return EINVAL;
    return with_writer(hdl, [&](Writer& writer) {
      writer.note_loss(cause, monotonic_ns());
      return 0;
    });
  });
}

OP_EXPORT int op_get_dump_path(op_agent_t hdl, char* buffer, size_t buffer_size) {
  size_t length = 0;
  const int result = c_result([&] {
    if (buffer == nullptr) return EINVAL;
    return with_writer(hdl, [&](const Writer& writer) {
      length = strlen(writer.path());
      if (length >= buffer_size) return ERANGE;
      memcpy(buffer, writer.path(), length + 1);
      return 0;
    });
  });
  return result == 0 ? static_cast<int>(length) : result;
}

OP_EXPORT int op_major_version() {
  return 1;
}

OP_EXPORT int op_minor_version() {
  return 0;
}
