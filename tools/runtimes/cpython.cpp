// CPython, which runs each Python function below a small trampoline that carries its name.
#include "tools/runtimes/runtime.h"

namespace jitagent::runtimes {
namespace {

constexpr const char* kCPythonFiles[] = {"python", "python3*", "libpython3*"};

// "py::fib:/app/work.py" gives "fib".
std::string short_python_name(std::string_view name) {
  constexpr std::string_view kPrefix = "py::";
  if (!name.starts_with(kPrefix)) return "";
  name.remove_prefix(kPrefix.size());
  return std::string(name.substr(0, name.find(':')));
}

}  // namespace

extern constexpr Runtime kCPython = {
    .name = "CPython",
    .files = kCPythonFiles,
    .short_name = short_python_name,
    .late_load_window_ns = 0,
    .dump_header_has_wall_time = true,
    // Few builds of the interpreter keep frame pointers.
    .best_stacks = StackMode::kUnwind,
    .native_code_calls_in = true,
    .advice = {.write_dump = "Start Python 3.13 or later with -X perf_jit.",
               .write_unwinding_tables = "That works with -X perf_jit, but not with -X perf."},
};

}  // namespace jitagent::runtimes
