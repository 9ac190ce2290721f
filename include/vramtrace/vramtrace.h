/* Optional marks, for a program whose function names do not say what its memory is for.
 *
 *     vramtrace_begin("kv_cache");
 *     cudaMalloc(&pool, bytes);
 *     vramtrace_end();
 *
 * There is nothing to link. Without the shim, each call only tests a null pointer.
 * docs/stages.md lists the names. For C99 or C++, with GCC or Clang. */
#ifndef VRAMTRACE_H
#define VRAMTRACE_H

#ifdef __cplusplus
extern "C" {
#endif

/* The shim's side, which other languages can look up by name. */
void vramtrace_push_mark(const char *name) __attribute__((weak, visibility("default")));
void vramtrace_pop_mark(void) __attribute__((weak, visibility("default")));

#if defined(__x86_64__) && !defined(__PIC__)
/* Code built for a fixed address would have the linker settle a weak symbol as absent, for good. */
#define VRAMTRACE_FIND(pointer, symbol) \
    __asm__(".weak " #symbol "\n\tmovq " #symbol "@GOTPCREL(%%rip), %0" : "=r"(pointer))
#else
#define VRAMTRACE_FIND(pointer, symbol) ((pointer) = (symbol))
#endif

/* Until the matching vramtrace_end, what this thread allocates has the stage or the phase `name`.
 * Marks nest: the innermost stage and the innermost phase count. */
static inline void vramtrace_begin(const char *name)
{
    void (*push)(const char *);
    VRAMTRACE_FIND(push, vramtrace_push_mark);
    if (push)
        push(name);
}

static inline void vramtrace_end(void)
{
    void (*pop)(void);
    VRAMTRACE_FIND(pop, vramtrace_pop_mark);
    if (pop)
        pop();
}

#undef VRAMTRACE_FIND

#ifdef __cplusplus
}
#endif

#endif
