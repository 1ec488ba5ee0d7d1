/* Runs code through each turn of its life. perf must name every sample. */
#include <libopagent.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { kRunMs = 60 };

int main(void) {
  op_agent_t agent = op_open_agent();
  check(agent != NULL);
  char* slots[6];
  slots[0] = make_spins(6);
  for (size_t i = 1; i < 6; ++i) slots[i] = slots[i - 1] + kSlotSize;

  check(op_write_native_code(agent, "copied", (uintptr_t)slots[0], kSpin, kSpinSize) == 0);
  check(op_write_native_code(agent, "empty", (uintptr_t)slots[1], NULL, 0) == 0);
  check(op_write_native_code(agent, "bytes_unknown", (uintptr_t)slots[1], NULL, kSpinSize) == 0);
  spin(slots[0], kRunMs);
  spin(slots[1], kRunMs);

  check(op_write_native_code(agent, "moved", slots[2], kSpinSize) == 0);
  check(op_move_native_code(agent, (uintptr_t)slots[2], (uintptr_t)slots[3]) == 0);
  struct debug_line_info const line = {(uintptr_t)slots[3], 5, "moved.c"};
  check(op_write_debug_line_info(agent, slots[3], 1, &line) == 0);
  spin(slots[3], kRunMs);

  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  spin(slots[4], kRunMs);
  struct op_function const late = {.size = sizeof late,
                                   .name = "reported_late",
                                   .vma = (uintptr_t)slots[4],
                                   .code_size = kSpinSize,
                                   .start_time_ns = now.tv_sec * 1000000000ULL + now.tv_nsec};
  check(op_write_function(agent, &late) == 0);

  if (fork() == 0) {
    check(op_write_native_code(agent, "in_child", slots[5], kSpinSize) == 0);
    spin(slots[5], kRunMs);
    spin(slots[3], kRunMs);
    return op_close_agent(agent);
  }
  int status = 0;
  check(wait(&status) > 0 && status == 0);

  check(op_unload_native_code(agent, slots[0]) == 0);
  check(op_close_agent(agent) == 0);
  agent = op_open_agent();
  check(op_write_native_code(agent, "after_reopening", slots[0], kSpinSize) == 0);
  spin(slots[0], kRunMs);
  return op_close_agent(agent);
}
