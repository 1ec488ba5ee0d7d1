/*
 * A JIT that "compiles" by copying one loop, and that takes its steps from the command line:
 *
 *   load NAME SLOT    puts a function at that slot, over whatever was there
 *   unload SLOT
 *   move FROM TO
 *   run SLOT MS       burns that much CPU time in it
 *   many COUNT        loads COUNT functions and runs each briefly
 *   map NAME SLOT     describes the slot in ./perf-PID.map only
 *   silent SLOT       puts code there and tells nobody
 *   close             closes the dump
 *   fork              the child takes the steps up to `exit`, and then the parent those after it
 *   exec              runs the remaining words as a command
 *   wait              prints "ready" and waits for a line
 *   name NAME         names the thread
 *   native MS         burns CPU time in native_spin
 *   clock MS          burns CPU time in the vdso
 */
#define _GNU_SOURCE
#include <libopagent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kSlotSize = 128, kSlotCount = 1 << 20, kTurns = 200000 };

extern char const __start_pattern[], __stop_pattern[];
static char* heap;
static op_agent_t agent;

__attribute__((section("pattern"), used, noinline)) static void loop(long turns) {
  while (turns-- > 0) __asm__ volatile("");
}

__attribute__((noinline)) void native_spin(long turns) {
  while (turns-- > 0) __asm__ volatile("");
}

static void read_clock(long turns) {
  for (turns /= 100; turns > 0; --turns) time(NULL);
}

static void check(int ok, char const* what) {
  if (ok) return;
  perror(what);
  exit(1);
}

static void burn(void (*function)(long), char const* ms) {
  clock_t const end = clock() + atol(ms) * (CLOCKS_PER_SEC / 1000);
  while (clock() < end) function(kTurns);
}

static char* slot_at(char const* number) {
  return heap + atol(number) * kSlotSize;
}

static char* emit(char* slot) {
  memcpy(slot, __start_pattern, __stop_pattern - __start_pattern);
  __builtin___clear_cache(slot, slot + kSlotSize);
  return slot;
}

static void load(char const* name, char* slot) {
  if (agent == NULL) agent = op_open_agent();
  check(op_write_native_code(agent, name, emit(slot), kSlotSize) == 0, "load");
}

static void load_and_run_many(long count) {
  for (long i = 0; i < count; ++i) {
    char name[64];
    snprintf(name, sizeof name, "void example.Generated%ld.run(int, java.lang.String)", i);
    load(name, heap + i * kSlotSize);
    ((void (*)(long))(heap + i * kSlotSize))(kTurns);
  }
}

static void write_map(char const* name, char* slot) {
  char path[64];
  snprintf(path, sizeof path, "perf-%d.map", getpid());
  FILE* map = fopen(path, "a");
  check(map != NULL, path);
  fprintf(map, "%lx %x %s\n", (unsigned long)emit(slot), kSlotSize, name);
  fclose(map);
}

/* Both return the first word that is left for the caller. */
static char** fork_and_wait(char** word) {
  pid_t const child = fork();
  if (child == 0) return word;
  check(waitpid(child, NULL, 0) == child, "fork");
  while (strcmp(*word++, "exit") != 0) continue;
  return word;
}

static char** take_step(char const* step, char** word) {
  if (strcmp(step, "fork") == 0) return fork_and_wait(word);
  if (strcmp(step, "exit") == 0) _exit(0);
  if (strcmp(step, "exec") == 0) check(execvp(word[0], word) == 0, "exec");
  if (strcmp(step, "load") == 0) return load(word[0], slot_at(word[1])), word + 2;
  if (strcmp(step, "map") == 0) return write_map(word[0], slot_at(word[1])), word + 2;
  if (strcmp(step, "run") == 0) return burn((void (*)(long))slot_at(word[0]), word[1]), word + 2;
  if (strcmp(step, "silent") == 0) return emit(slot_at(word[0])), word + 1;
  if (strcmp(step, "many") == 0) return load_and_run_many(atol(word[0])), word + 1;
  if (strcmp(step, "name") == 0) return prctl(PR_SET_NAME, word[0]), word + 1;
  if (strcmp(step, "native") == 0) return burn(native_spin, word[0]), word + 1;
  if (strcmp(step, "clock") == 0) return burn(read_clock, word[0]), word + 1;
  if (strcmp(step, "unload") == 0) {
    check(op_unload_native_code(agent, slot_at(word[0])) == 0, step);
    return word + 1;
  }
  if (strcmp(step, "move") == 0) {
    uintptr_t const to = (uintptr_t)emit(slot_at(word[1]));
    check(op_move_native_code(agent, (uintptr_t)slot_at(word[0]), to) == 0, step);
    return word + 2;
  }
  if (strcmp(step, "close") == 0) {
    check(op_close_agent(agent) == 0, step);
    agent = NULL;
    return word;
  }
  check(strcmp(step, "wait") == 0 && puts("ready") >= 0 && fflush(stdout) == 0, step);
  getchar();
  return word;
}

int main(int argc, char** argv) {
  (void)argc;
  heap = mmap(NULL, (size_t)kSlotCount * kSlotSize, PROT_READ | PROT_WRITE | PROT_EXEC,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  check(heap != MAP_FAILED, "mmap");
  for (char** word = argv + 1; *word != NULL;) word = take_step(*word, word + 1);
  return 0;
}
