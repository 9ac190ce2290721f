/* Allocates and frees through the driver, at the end of many different stacks of 40 frames.
 *
 * Each line of input is a number of events, and is answered with the CPU time that they took. It
 * needs no CUDA library to build, and opens whichever libcuda.so.1 the loader finds. Arguments:
 *
 *   endless   no stack comes twice
 *   tensors   report tensors inside one block to the shim, as PyTorch does, instead
 *   oom       end on an allocation that fails */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unwind.h>

#include "tests/programs/c10.h"

#define FRAMES 40
#define STACKS 256
#define LIVE 1024
#define MOST_BYTES 1024

static int (*allocate)(void **address, size_t bytes);
static int (*release)(void *address);
static void *live[LIVE];
static uint64_t events, random_state = 1;

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state ^ *state >> 32;
}

static void require(int result, const char *what)
{
    if (!result)
        return;
    fprintf(stderr, "events: %s failed (%d)\n", what, result);
    exit(1);
}

static void replace_one(void)
{
    uint64_t choice = next_random(&random_state);
    void **slot = &live[choice % LIVE];
    if (*slot) {
        require(release(*slot), "cuMemFree");
        events++;
    }
    require(allocate(slot, MOST_BYTES - choice / LIVE % 64 * 16), "cuMemAlloc");
    events++;
}

typedef void step(uint64_t path, int frames);
static step *const steps[4];

/* The path's bits choose each caller, and each has a frame of another size. The barrier keeps that
 * frame, and keeps the call from becoming a jump. */
#define STEP(number)                                             \
    static void step##number(uint64_t path, int frames)          \
    {                                                            \
        char locals[16 + 48 * (number)];                         \
        if (frames > 1)                                          \
            steps[path & 3](path >> 2 | path << 62, frames - 1); \
        else                                                     \
            replace_one();                                       \
        __asm__ volatile("" : : "r"(locals) : "memory");         \
    }
STEP(0)
STEP(1)
STEP(2)
STEP(3)
static step *const steps[4] = {step0, step1, step2, step3};

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count)
{
    *(int *)count += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

static void *function_in(void *driver, const char *name)
{
    void *function = dlsym(driver, name);
    require(!function, name);
    return function;
}

static void open_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    require(!driver, "opening libcuda.so.1");
    int (*init)(unsigned) = function_in(driver, "cuInit");
    int (*retain)(void **, int) = function_in(driver, "cuDevicePrimaryCtxRetain");
    int (*make_current)(void *) = function_in(driver, "cuCtxSetCurrent");
    allocate = function_in(driver, "cuMemAlloc_v2");
    release = function_in(driver, "cuMemFree_v2");
    require(init(0) || retain(&context, 0) || make_current(context), "making a context");
}

static c10_usage_function *report_usage;
static char *segment;

static int allocate_tensor(void **address, size_t bytes)
{
    *address = segment + (address - live) * MOST_BYTES;
    report_usage((uintptr_t)*address, (int64_t)bytes, 0, 0, C10_GPU(0));
    return 0;
}

static int release_tensor(void *address)
{
    report_usage((uintptr_t)address, -1, 0, 0, C10_GPU(0));
    return 0;
}

static void switch_to_tensors(void)
{
    require(allocate((void **)&segment, (size_t)LIVE * MOST_BYTES), "cuMemAlloc");
    report_usage = function_in(RTLD_DEFAULT, C10_REPORT_USAGE);
    allocate = allocate_tensor;
    release = release_tensor;
}

static bool is_given(char **arguments, const char *word)
{
    while (arguments && *arguments && strcmp(*arguments, word) != 0)
        arguments++;
    return arguments && *arguments;
}

static int64_t cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int main(int argc, char **argv)
{
    (void)argc;
    bool endless = is_given(argv, "endless");
    uint64_t paths[STACKS];
    for (int i = 0; i < STACKS; i++)
        paths[i] = next_random(&random_state);
    int frames = 0;
    _Unwind_Backtrace(count_frame, &frames);
    open_driver();
    int (*allocate_block)(void **, size_t) = allocate;
    if (is_given(argv, "tensors"))
        switch_to_tensors();

    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t first = events, wanted = strtoull(line, NULL, 10);
        int64_t start = cpu_nanoseconds();
        while (events - first < wanted) {
            uint64_t choice = next_random(&random_state);
            step0(endless ? choice : paths[choice % STACKS], FRAMES - frames);
        }
        printf("bench {\"ns\": %ld, \"count\": %lu}\n", cpu_nanoseconds() - start, events - first);
        fflush(stdout);
    }
    if (is_given(argv, "oom"))
        require(allocate_block(&live[0], (size_t)1 << 40), "cuMemAlloc");
    return 0;
}
