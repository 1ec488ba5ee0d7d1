/*
 * All of libopagent: the functions of opagent.h, their earlier documented forms, and extensions.
 * The rules at the top of opagent.h hold for every function here.
 *
 * A struct that starts with `size` may grow at its end. Zero it, set size to its sizeof, and fill
 * in what you need: zero always means the default. A library older than your header refuses
 * nonzero fields that it does not know, with E2BIG.
 */
#ifndef LIBOPAGENT_H
#define LIBOPAGENT_H

#include "opagent.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OP_MAX_NAME_LENGTH 65536U   /* bytes in a name or file name, without the NUL */
#define OP_MAX_CODE_SIZE 268435456U /* bytes in a function's code, or its unwinding table */
#define OP_MAX_LINE_COUNT 4194304U  /* a function's lines; likewise methods, frames and ranges */
#define OP_MAX_INLINE_DEPTH 1024U   /* frames in one inline stack */
/* Bytes of a function's methods' names and files together; likewise of its lines' files, and of its
 * methods' longest file times its ranges. Every repeat counts, since the dump holds it. */
#define OP_MAX_TEXT_SIZE 268435456U

enum op_format {
  OP_FORMAT_DEFAULT = 0, /* as OPAGENT_FORMAT says, else perf's */
  OP_FORMAT_PERF = 1,
  OP_FORMAT_OPROFILE = 2
};

#define OP_UNLIMITED_SIZE UINT64_MAX

/*
 * Leave out what only perf reads: lines that the inline stacks repeat, and the parts of unwinding
 * tables that place them for perf. The dump is smaller and cheaper, and as good for jitagent.
 */
#define OP_NOT_FOR_PERF 1U

struct op_agent_options {
  size_t size;
  /* Where the dump's private directory is made; %p is the pid. NULL: JITDUMPDIR, else /tmp. */
  char const* directory;
  /* The dump's size cap in bytes, or OP_UNLIMITED_SIZE. 0: OPAGENT_MAX_SIZE, else 1 GiB. */
  uint64_t max_size;
  uint64_t format; /* an op_format */
  uint64_t flags;  /* OP_NOT_FOR_PERF, or 0 */
};

/*
 * op_open_agent with options, which may be NULL.
 * Ownership, threads and failure: as op_open_agent; EINVAL also for a bad option.
 */
op_agent_t op_open_agent_with_options(struct op_agent_options const* options);

/*
 * Copies the dump's absolute path and a NUL to `buffer`, and returns the path's length.
 * Ownership: the buffer is the caller's; PATH_MAX bytes always suffice.
 * Threads: safe. In a forked child it starts the child's dump.
 * Failure: -1; ERANGE when the buffer is too small, EINVAL when it is null.
 */
int op_get_dump_path(op_agent_t hdl, char* buffer, size_t buffer_size);

/*
 * Reports that the live code starting at `old_vma` now runs at `new_vma`, lines and all.
 * The dump gets an unload and a copy of the code.
 * perf's libunwind cannot follow an unwinding table there: write such code anew instead.
 * Ownership: none changes.
 * Threads: safe.
 * Failure: -1; ENOENT for unknown or unloaded code; EINVAL for a range that wraps.
 */
int op_move_native_code(op_agent_t hdl, uint64_t old_vma, uint64_t new_vma);

/*
 * op_unload_native_code for a VM that reports late. `end_time_ns` is a CLOCK_MONOTONIC time after
 * which the code has not run; the next owner's start_time_ns may reach back to it. 0: now.
 * Ownership, threads and failure: as op_unload_native_code.
 */
int op_unload_native_code_at(op_agent_t hdl, uint64_t vma, uint64_t end_time_ns);

/*
 * Says that the VM has failed to report some code, so that readers distrust the dump from now on.
 * `cause` is an errno. The library notes its own failures itself.
 * Ownership: none changes.
 * Threads: safe.
 * Failure: -1; EINVAL for a cause that is not positive.
 */
int op_report_loss(op_agent_t hdl, int cause);

enum op_code_kind {
  OP_CODE_COMPILED = 0, /* a function of the profiled program */
  OP_CODE_INTERPRETER = 1,
  OP_CODE_STUB = 2 /* any other code of the VM's own */
};

/* How far a compiler has optimized a function. */
enum op_tier_grade {
  OP_TIER_OPTIMIZED = 0,
  OP_TIER_BASELINE = 1, /* compiled quickly, perhaps with counters for a later compilation */
  OP_TIER_WRAPPER = 2   /* it only calls native code */
};

enum op_vm_kind { OP_VM_OTHER = 0, OP_VM_HOTSPOT = 1, OP_VM_OTHER_JVM = 2, OP_VM_CORECLR = 3 };

/* What a part of an interpreter does, if it does not run bytecodes in a finished frame. */
enum op_interpreter_role {
  /* Builds a frame. Until the method's slot is filled, the method is in its register. */
  OP_INTERPRETER_METHOD_ENTRY = 1,
  /* Resumes a frame, so the position's register may still be another frame's. */
  OP_INTERPRETER_RETURN_ENTRY = 2,
  /* Has no frame of its own: the frame pointer is its caller's. */
  OP_INTERPRETER_FRAMELESS = 3
};

#define OP_METHOD_NATIVE 1U /* it has a frame in the interpreter, but no bytecode */

/* A source function that has code in a compiled one: that one itself, or an inlined one. */
struct op_method {
  char const* name;
  char const* filename; /* NULL: unknown */
};

#define OP_NO_CALLER UINT32_MAX

/* A node in the tree of inline stacks. */
struct op_inline_frame {
  uint32_t method; /* index into methods */
  uint32_t line;   /* where that method is executing or calling; 0: unknown */
  uint32_t caller; /* index of an earlier frame, or OP_NO_CALLER in the compiled function itself */
};

/* The bytes from offset `begin` up to `end` belong to this innermost frame. */
struct op_inline_range {
  uint32_t begin;
  uint32_t end;
  uint32_t frame; /* index into frames */
};

/* The contents of a JIT_CODE_UNWINDING_INFO record. op_encode_unwind_table makes one. */
struct op_unwind_table {
  size_t size;
  void const* data; /* .eh_frame, then .eh_frame_hdr */
  uint64_t data_size;
  uint64_t header_size; /* the part of data_size that is .eh_frame_hdr */
  uint64_t mapped_size; /* how much perf maps behind the code, over any neighbour: data_size or 0 */
  /* An unused address at which perf maps the code and the table once more. 0: none. */
  uint64_t shadow_vma;
};

enum op_unwind_source {
  OP_UNWIND_UNKNOWN = 0,
  OP_UNWIND_REGISTER = 1, /* reg + offset */
  OP_UNWIND_MEMORY = 2,   /* [reg + offset] + addend, where [x] is the word at address x */
  OP_UNWIND_INDIRECT = 3  /* [[reg + offset] + addend] */
};

/* DWARF's numbers for the registers that most rules need. */
#define OP_X86_64_RBP 6
#define OP_X86_64_RSP 7
#define OP_AARCH64_FP 29
#define OP_AARCH64_LR 30
#define OP_AARCH64_SP 31

/* How to compute a value from the registers of the running function. */
struct op_unwind_value {
  uint16_t source; /* an op_unwind_source */
  uint16_t reg;    /* a general register, by its DWARF number */
  int32_t offset;
  uint32_t addend; /* 0 for OP_UNWIND_REGISTER */
};

/* How to find the caller, from `begin` up to the next rule. Any unknown value ends the stack. */
struct op_unwind_rule {
  uint32_t begin;                       /* offset in the code */
  struct op_unwind_value stack_pointer; /* the caller's, once the call has returned */
  struct op_unwind_value return_address;
  struct op_unwind_value frame_pointer; /* the caller's */
};

/* A buffer size that always suffices for op_encode_unwind_table. */
#define OP_UNWIND_BUFFER_SIZE(rule_count) (320U + 112U * (size_t)(rule_count))

/*
 * Encodes the rules of the code at `vma` into `buffer`, and fills in `table`, whose size the caller
 * has set. The table needs no room behind the code. It holds for this address alone: write moved
 * code anew. Rules ascend strictly, start at offset 0 and begin inside the code.
 * Ownership: the buffer is the caller's, and the table points into it.
 * Threads: safe.
 * Failure: -1; EINVAL for a null pointer or a rule that breaks the above; E2BIG past
 * OP_MAX_CODE_SIZE; ERANGE when the buffer is too small; ENOTSUP except on x86-64 and aarch64.
 */
int op_encode_unwind_table(uint64_t vma, uint64_t code_size, struct op_unwind_rule const* rules,
                           size_t rule_count, void* buffer, size_t buffer_size,
                           struct op_unwind_table* table);

struct op_function {
  size_t size;
  char const* name;
  uint64_t vma;
  void const* code; /* as for op_write_native_code */
  uint64_t code_size;
  uint64_t kind; /* an op_code_kind */
  /*
   * The CLOCK_MONOTONIC time from which the code may have run, for a VM that reports late.
   * 0: now. It is raised to the dump's start and to the end of the addresses' previous owner.
   */
  uint64_t start_time_ns;

  /* As for op_write_debug_line_info. Without any, each range's innermost known line serves. */
  struct debug_line_info const* lines;
  size_t line_count;

  struct op_method const* methods;
  size_t method_count;
  struct op_inline_frame const* frames;
  size_t frame_count;
  struct op_inline_range const* ranges; /* ascending, disjoint and inside the code */
  size_t range_count;

  struct op_unwind_table const* unwind; /* NULL: none */

  char const* tier_name; /* the compiler, in the VM's words: "C2". NULL: unknown */
  uint64_t tier_grade;   /* an op_tier_grade */
};

/*
 * Writes a function and all that is known of it at once. OProfile's format has no room for the
 * kind, the tier, the inline stacks and the unwinding table.
 * Ownership: everything is copied before the call returns.
 * Threads: safe.
 * Failure: -1; as op_write_native_code and op_write_debug_line_info; EINVAL also for an index or a
 * range that breaks the rules above; E2BIG past a limit at the top of this file.
 */
int op_write_function(op_agent_t hdl, struct op_function const* function);

/*
 * The four functions below write what only jitagent reads. In OProfile's format they write nothing,
 * and a forked child's dump does not inherit what they wrote.
 * Ownership: everything is copied before the call returns.
 * Threads: safe.
 * Failure: -1; EINVAL for a null pointer or a value that breaks a rule; ENAMETOOLONG or E2BIG past
 * a limit at the top of this file; otherwise as op_write_native_code.
 */

struct op_vm {
  size_t size;
  uint64_t kind;    /* an op_vm_kind */
  char const* name; /* these two may be NULL */
  char const* version;
  /* The CLOCK_MONOTONIC time from which all live code is reported. 0: the process's start. */
  uint64_t complete_since_ns;
};

/* Says which VM writes the dump. */
int op_describe_vm(op_agent_t hdl, struct op_vm const* vm);

struct op_interpreter_range {
  uint64_t vma;
  uint32_t code_size;
  uint32_t role; /* an op_interpreter_role */
};

/*
 * An interpreter whose frames hold a method's id, and a position: the address of a bytecode.
 * Its code is written as a function of kind OP_CODE_INTERPRETER, with an unwinding table.
 */
struct op_interpreter {
  size_t size;
  int32_t method_slot; /* offsets from the frame pointer; negative */
  int32_t position_slot;
  uint32_t method_register; /* DWARF's numbers */
  uint32_t position_register;
  /* The return address that stands for a continuation's frames on the heap. 0: none. */
  uint64_t return_barrier;
  uint64_t continuation_entry_size;          /* bytes between those frames and the carrier's */
  struct op_interpreter_range const* ranges; /* ascending and disjoint */
  size_t range_count;
};

/* Says how to read the interpreter's frames. A later call replaces an earlier one. */
int op_describe_interpreter(op_agent_t hdl, struct op_interpreter const* interpreter);

/* Covers the bytecode from `offset` up to the next higher one. */
struct op_bytecode_line {
  uint32_t offset;
  uint32_t line;        /* 0: unknown */
  char const* filename; /* NULL: the method's own */
};

struct op_interpreted_method {
  uint64_t id; /* as its frames hold it */
  uint64_t bytecode_vma;
  uint32_t bytecode_size;
  uint32_t flags;                       /* OP_METHOD_NATIVE, or 0 */
  char const* name;                     /* as for its compiled code, so that the two count as one */
  char const* filename;                 /* NULL: unknown */
  struct op_bytecode_line const* lines; /* in any order */
  size_t line_count;
};

/*
 * Names methods that may be interpreted from `start_time_ns` on: a CLOCK_MONOTONIC time, which is
 * raised to the dump's start, or 0 for now. A method lasts until another takes its id.
 */
int op_write_interpreted_methods(op_agent_t hdl, struct op_interpreted_method const* methods,
                                 size_t method_count, uint64_t start_time_ns);

/* Gives the whole name of a live thread, of which the kernel keeps 15 bytes. tid 0: the caller. */
int op_write_thread_name(op_agent_t hdl, uint32_t tid, char const* name);

#ifdef __cplusplus
}
#endif

/*
 * The earlier forms, for code that runs where it is read:
 *   op_write_native_code(hdl, name, code, size)
 *   op_unload_native_code(hdl, code)
 * Ownership, threads and failure are those of the released forms, which keep working.
 */
#ifdef __cplusplus

extern "C++" {
inline int op_write_native_code(op_agent_t hdl, char const* symbol_name, void const* code,
                                size_t size) {
  /* A size that does not fit stays past the limit. */
  return op_write_native_code(hdl, symbol_name, reinterpret_cast<uintptr_t>(code), code,
                              size > OP_MAX_CODE_SIZE ? ~0U : static_cast<unsigned int>(size));
}

/* A template, so that a literal 0 still means the released form. */
template <typename Code>
inline int op_unload_native_code(op_agent_t hdl, Code* code) {
  return op_unload_native_code(hdl, static_cast<uint64_t>(reinterpret_cast<uintptr_t>(code)));
}
}

#else

static inline int op_write_code_in_place_(op_agent_t hdl, char const* symbol_name, void const* code,
                                          size_t size) {
  /* A size that does not fit stays past the limit. */
  return op_write_native_code(hdl, symbol_name, (uintptr_t)code, code,
                              size > OP_MAX_CODE_SIZE ? ~0U : (unsigned int)size);
}

#define OP_SIXTH_(a, b, c, d, e, sixth, ...) sixth
#define op_write_native_code(...) \
  OP_SIXTH_(__VA_ARGS__, (op_write_native_code), op_write_code_in_place_, )(__VA_ARGS__)

#if UINTPTR_MAX == UINT64_MAX
#define OP_ADDRESS_(code) ((uint64_t)(code))
#else
/* Pointers go through uintptr_t, or they would be sign-extended; 64-bit addresses must not. */
#define OP_ADDRESS_(code) (sizeof(code) == 8 ? (uint64_t)(code) : (uint64_t)(uintptr_t)(code))
#endif
#define op_unload_native_code(hdl, code) (op_unload_native_code)((hdl), OP_ADDRESS_(code))

#endif

#endif
