/*
 * The instructions that expr_jit.c puts together, and the unwinding rule for them.
 *
 * Every value ends up in the result register. An operator finds its right operand in a second
 * register, and x lives in a third. NUMBER is followed by the number's 8 bytes.
 */
#pragma once

#include <libopagent.h>

#if defined(__x86_64__)

#define ENTER ""
#define NUMBER "\x48\xb8"                     /* mov rax, number */
#define LOAD_X "\x48\x89\xf8"                 /* mov rax, rdi */
#define STORE_X "\x48\x89\xc7"                /* mov rdi, rax */
#define PUSH_LEFT "\x50"                      /* push rax */
#define POP_LEFT "\x48\x89\xc1\x58"           /* mov rcx, rax; pop rax */
#define ADD "\x48\x01\xc8"                    /* add rax, rcx */
#define SUBTRACT "\x48\x29\xc8"               /* sub rax, rcx */
#define MULTIPLY "\x48\x0f\xaf\xc1"           /* imul rax, rcx */
#define DIVIDE "\xe3\x05\x31\xd2\x48\xf7\xf1" /* jrcxz +5; rdx = 0; div rcx */
#define RETURN "\xc3"

enum { kPushSize = 8 };

/* The call has pushed the return address. */
static inline struct op_unwind_rule unwind_rule(uint32_t begin, int32_t pushed_bytes) {
  return (struct op_unwind_rule){
      .begin = begin,
      .stack_pointer = {OP_UNWIND_REGISTER, OP_X86_64_RSP, pushed_bytes + 8, 0},
      .return_address = {OP_UNWIND_MEMORY, OP_X86_64_RSP, pushed_bytes, 0},
      .frame_pointer = {OP_UNWIND_REGISTER, OP_X86_64_RBP, 0, 0},
  };
}

#elif defined(__aarch64__)

#define ENTER STORE_X
#define NUMBER "\x40\x00\x00\x58\x03\x00\x00\x14"   /* ldr x0, +8; b +12 */
#define LOAD_X "\xe0\x03\x01\xaa"                   /* mov x0, x1 */
#define STORE_X "\xe1\x03\x00\xaa"                  /* mov x1, x0 */
#define PUSH_LEFT "\xe0\x0f\x1f\xf8"                /* str x0, [sp, #-16]! */
#define POP_LEFT "\xe2\x03\x00\xaa\xe0\x07\x41\xf8" /* mov x2, x0; ldr x0, [sp], #16 */
#define ADD "\x00\x00\x02\x8b"                      /* add x0, x0, x2 */
#define SUBTRACT "\x00\x00\x02\xcb"                 /* sub x0, x0, x2 */
#define MULTIPLY "\x00\x7c\x02\x9b"                 /* mul x0, x0, x2 */
#define DIVIDE "\x42\x00\x00\xb4\x00\x08\xc2\x9a"   /* cbz x2, +8; udiv x0, x0, x2 */
#define RETURN "\xc0\x03\x5f\xd6"

enum { kPushSize = 16 };

/* The code calls nothing, so the return address stays in the link register. */
static inline struct op_unwind_rule unwind_rule(uint32_t begin, int32_t pushed_bytes) {
  return (struct op_unwind_rule){
      .begin = begin,
      .stack_pointer = {OP_UNWIND_REGISTER, OP_AARCH64_SP, pushed_bytes, 0},
      .return_address = {OP_UNWIND_REGISTER, OP_AARCH64_LR, 0, 0},
      .frame_pointer = {OP_UNWIND_REGISTER, OP_AARCH64_FP, 0, 0},
  };
}

#else
#error "This example makes code for x86-64 and aarch64."
#endif
