/*
 * The binary interface of libopagent.so.1, compatible with OProfile's library of that name.
 * A virtual machine calls it to say which code lives at which address.
 *
 * Every function may be called from any thread at any time, though not from a signal handler.
 * None keeps a pointer it was given, prints anything or throws. Failure is NULL or -1 with errno
 * set, and leaves the dump whole. Once a call has returned, its data survives `kill -9`.
 *
 * Any call that takes a handle fails with EINVAL when that is null or closed, and any call that
 * writes can fail with
 *   EFBIG   the dump has reached its size cap or RLIMIT_FSIZE
 *   ENOMEM  out of memory
 *   or an error of write(2), such as ENOSPC.
 */
#ifndef OPAGENT_H
#define OPAGENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A source line. It covers the bytes from vma up to the next higher entry or the code's end. */
struct debug_line_info {
  unsigned long vma;
  unsigned int lineno;
  char const* filename; /* NULL: these bytes have no source */
};

typedef void* op_agent_t;

/*
 * Starts a dump, as JITDUMPDIR, OPAGENT_FORMAT and OPAGENT_MAX_SIZE direct.
 * Ownership: the caller ends the handle with op_close_agent. Several may be open at once.
 * Threads: safe. After fork the child's first write starts a dump of its own.
 * Failure: NULL; EINVAL for a bad variable, EPERM for a noexec directory, or an error of mkdir(2)
 * or open(2).
 */
op_agent_t op_open_agent(void);

/*
 * Ends the dump, which stays on disk.
 * Ownership: frees the handle, even when the closing record cannot be written.
 * Threads: safe; calls that lose the race with it fail with EINVAL.
 * Failure: -1; see the top of this file.
 */
int op_close_agent(op_agent_t hdl);

/*
 * Reports that `size` bytes of code named `symbol_name` run at `vma` from now on. `code` is where
 * they can be read: vma itself, a copy, or NULL. Unreadable bytes are recorded as zeros.
 * Ownership: the name and the code are copied before the call returns.
 * Threads: safe.
 * Failure: -1; EINVAL for a null name or a range that wraps; ENAMETOOLONG past 64 KiB of name;
 * E2BIG past 256 MiB of code.
 */
int op_write_native_code(op_agent_t hdl, char const* symbol_name, uint64_t vma, void const* code,
                         unsigned int size);

/*
 * Adds source lines to live code. `code` is the pointer that op_write_native_code was given.
 * Entries may come in any order and leave holes; those outside the code are ignored.
 * Ownership: the entries and their file names are copied before the call returns.
 * Threads: safe; any thread may send the lines, and other calls may come between.
 * Failure: -1; ENOENT for unknown or unloaded code; EINVAL for a null array with entries;
 * ENAMETOOLONG past 64 KiB of file name; E2BIG past 4 Mi entries, or 256 MiB of their file names.
 */
int op_write_debug_line_info(op_agent_t hdl, void const* code, size_t nr_entry,
                             struct debug_line_info const* compile_map);

/*
 * Reports that the code starting at `vma` is gone. An address where none starts is no error.
 * Ownership: none changes.
 * Threads: safe.
 * Failure: -1; see the top of this file.
 */
int op_unload_native_code(op_agent_t hdl, uint64_t vma);

/* The interface's major version, 1. Owns nothing, is safe in any thread and cannot fail. */
int op_major_version(void);

/* The interface's minor version, 0. Owns nothing, is safe in any thread and cannot fail. */
int op_minor_version(void);

#ifdef __cplusplus
}
#endif

#endif
