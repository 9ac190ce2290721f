/* usage: awkward CASE
 *
 * CUDA programs that are hard on a preloaded library. Each prints all that it can observe, and
 * nothing that differs between two runs. Unless it says otherwise, a case ends with 100 MiB of
 * weights and 50 MiB of KV cache. */
#ifndef VT_AWKWARD_H
#define VT_AWKWARD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MIB ((size_t)1 << 20)
#define TOO_MUCH ((size_t)1 << 42)
#define TENSORS_TO_SEAL 60000 /* fills the trace's tail more than once */

/* Defines a case; main finds it by name. */
#define CASE(name) void case_##name(void)

#define CHECK(condition) check(condition, #condition)
void check(bool holds, const char *condition);

/* These print the result, errno and dlerror after the call. */
uintptr_t load_weights(size_t bytes);
uintptr_t allocate_kv_cache(size_t bytes);

void allocate_and_free(void);
/* Reports tensors that come and go, at addresses that no other `owner` uses. */
void churn_tensors(unsigned owner, int count);
/* Calls `work` under that many more frames. */
void descend(int depth, void (*work)(void));

/* 0 means the default size. */
pthread_t start_thread(void (*work)(void), size_t stack_bytes);
void *join_thread(pthread_t thread);

#endif
