/*
 * A tiny JIT for x86-64 and aarch64 that tells perf about its code through libopagent.
 *
 *   perf record -k 1 ./expr_jit sample.expr
 *   perf inject --jit -i perf.data -o jit.data
 *   perf report -i jit.data --sort symbol,srcline
 *
 * The code keeps no frame pointer. To see its callers, record with --call-graph dwarf.
 *
 * Each line of the file is an expression of x, numbers, + - * / and parentheses. All lines become
 * one function, which puts each line's value into x for the next, and which is called many times.
 */
#define _DEFAULT_SOURCE

#include <ctype.h>
#include <libopagent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "machine_code.h"

enum { kCodeCapacity = 1 << 16, kMostLines = 1024, kMostRules = 4096, kLongestLine = 256 };

struct compiler {
  char const* path;
  unsigned line_number;
  char const* next; /* in the current line */
  unsigned char* code;
  size_t code_size;
  struct debug_line_info lines[kMostLines];
  size_t line_count;
  int32_t pushed_bytes;
  struct op_unwind_rule rules[kMostRules];
  size_t rule_count;
};

_Noreturn static void fail(struct compiler const* c, char const* problem) {
  fprintf(stderr, "%s:%u: %s\n", c->path, c->line_number, problem);
  exit(EXIT_FAILURE);
}

static void emit(struct compiler* c, void const* bytes, size_t size) {
  if (size > kCodeCapacity - c->code_size) fail(c, "the program is too long");
  memcpy(c->code + c->code_size, bytes, size);
  c->code_size += size;
}

#define EMIT(c, bytes) emit(c, bytes, sizeof(bytes) - 1)

/* Says how to find the caller from here on, now that the code has pushed `bytes` more. */
static void track_stack(struct compiler* c, int32_t bytes) {
  if (c->rule_count == kMostRules) fail(c, "too many operators");
  c->pushed_bytes += bytes;
  c->rules[c->rule_count++] = unwind_rule((uint32_t)c->code_size, c->pushed_bytes);
}

static char peek(struct compiler* c) {
  while (isspace((unsigned char)*c->next)) ++c->next;
  return *c->next;
}

static void compile_operators(struct compiler* c, int level);

static void compile_operand(struct compiler* c) {
  if (isdigit((unsigned char)peek(c))) {
    char* end = NULL;
    uint64_t const number = strtoull(c->next, &end, 10);
    c->next = end;
    EMIT(c, NUMBER);
    emit(c, &number, sizeof number);
    return;
  }
  if (peek(c) == 'x') {
    EMIT(c, LOAD_X);
  } else if (peek(c) == '(') {
    ++c->next;
    compile_operators(c, 0);
    if (peek(c) != ')') fail(c, "expected )");
  } else {
    fail(c, "expected x, a number or (");
  }
  ++c->next;
}

/* Level 0 is sums, level 1 products. Arithmetic is unsigned, and dividing by 0 changes nothing. */
static void compile_operators(struct compiler* c, int level) {
  if (level == 2) {
    compile_operand(c);
    return;
  }
  compile_operators(c, level + 1);
  while (peek(c) != '\0' && strchr(level == 0 ? "+-" : "*/", peek(c)) != NULL) {
    char const operation = *c->next++;
    EMIT(c, PUSH_LEFT);
    track_stack(c, kPushSize);
    compile_operators(c, level + 1);
    EMIT(c, POP_LEFT);
    track_stack(c, -kPushSize);
    if (operation == '+') EMIT(c, ADD);
    if (operation == '-') EMIT(c, SUBTRACT);
    if (operation == '*') EMIT(c, MULTIPLY);
    if (operation == '/') EMIT(c, DIVIDE);
  }
}

static void compile_file(struct compiler* c, FILE* source) {
  track_stack(c, 0);
  EMIT(c, ENTER);
  char text[kLongestLine];
  while (fgets(text, sizeof text, source) != NULL) {
    ++c->line_number;
    if (strchr(text, '\n') == NULL && !feof(source)) fail(c, "the line is too long");
    c->next = text;
    if (peek(c) == '\0') continue;
    if (c->line_count == kMostLines) fail(c, "too many lines");
    c->lines[c->line_count++] =
        (struct debug_line_info){(uintptr_t)(c->code + c->code_size), c->line_number, c->path};
    compile_operators(c, 0);
    if (peek(c) != '\0') fail(c, "expected an operator");
    EMIT(c, STORE_X);
  }
  c->next = NULL;
  EMIT(c, LOAD_X RETURN);
}

/* Profiling is optional: when it fails, the program says so and runs on. */
static void report(op_agent_t agent, struct compiler const* c) {
  static unsigned char buffer[OP_UNWIND_BUFFER_SIZE(kMostRules)];
  struct op_unwind_table table = {.size = sizeof table};
  struct op_function const function = {
      .size = sizeof function,
      .name = "expression",
      .vma = (uintptr_t)c->code,
      .code = c->code,
      .code_size = c->code_size,
      .lines = c->lines,
      .line_count = c->line_count,
      .unwind = &table,
  };
  if (op_encode_unwind_table(function.vma, function.code_size, c->rules, c->rule_count, buffer,
                             sizeof buffer, &table) != 0 ||
      op_write_function(agent, &function) != 0) {
    perror("cannot report the code");
  }
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s FILE [CALLS]\n", argv[0]);
    return EXIT_FAILURE;
  }
  static struct compiler c;
  c.path = argv[1];
  c.code = mmap(NULL, kCodeCapacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  FILE* source = fopen(c.path, "r");
  if (source == NULL || c.code == MAP_FAILED) {
    perror(c.path);
    return EXIT_FAILURE;
  }
  op_agent_t agent = op_open_agent();
  if (agent == NULL) perror("cannot open a dump");

  compile_file(&c, source);
  fclose(source);
  __builtin___clear_cache((char*)c.code, (char*)c.code + c.code_size);
  if (mprotect(c.code, kCodeCapacity, PROT_READ | PROT_EXEC) != 0) fail(&c, "cannot run code");
  if (agent != NULL) report(agent, &c);

  uint64_t (*expression)(uint64_t) = NULL;
  memcpy(&expression, &c.code, sizeof expression);
  uint64_t const calls = argc > 2 ? strtoull(argv[2], NULL, 10) : 30000000;
  uint64_t sum = 0;
  for (uint64_t x = 0; x < calls; ++x) sum += expression(x);
  printf("%llu\n", (unsigned long long)sum);

  if (agent != NULL) {
    op_unload_native_code(agent, c.code);
    op_close_agent(agent);
  }
  return EXIT_SUCCESS;
}
