/* Allocates and frees through the driver, at the end of many different stacks of 40 frames.
 *
 * Each line of input is a number of events, and is answered with the CPU time that they took. With
 * the argument `oom`, the program ends on an allocation that fails. It needs no CUDA library to
 * build, and opens whichever libcuda.so.1 the loader finds. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unwind.h>

#define FRAMES 40
#define STACKS 256
#define LIVE 1024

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
    require(allocate(slot, 16 * (1 + choice / LIVE % 64)), "cuMemAlloc");
    events++;
}

typedef void step(uint64_t path, int frames);
static step *const steps[4];

/* The path's bits choose each caller. The barrier keeps the call from becoming a jump, and the
 * functions from being merged. */
#define STEP(number)                                                 \
    static void step##number(uint64_t path, int frames)              \
    {                                                                \
        if (frames > 1)                                              \
            steps[path & 3](path >> 2 | path << 62, frames - 1);     \
        else                                                         \
            replace_one();                                           \
        __asm__ volatile("" : : "r"((uint64_t)(number)) : "memory"); \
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

static int64_t cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int main(int argc, char **argv)
{
    uint64_t paths[STACKS];
    for (int i = 0; i < STACKS; i++)
        paths[i] = next_random(&random_state);
    int frames = 0;
    _Unwind_Backtrace(count_frame, &frames);
    open_driver();

    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t first = events, wanted = strtoull(line, NULL, 10);
        int64_t start = cpu_nanoseconds();
        while (events - first < wanted)
            step0(paths[next_random(&random_state) % STACKS], FRAMES - frames);
        printf("bench {\"ns\": %ld, \"count\": %lu}\n", cpu_nanoseconds() - start, events - first);
        fflush(stdout);
    }
    if (argc > 1 && strcmp(argv[1], "oom") == 0)
        require(allocate(&live[0], (size_t)1 << 40), "cuMemAlloc");
    return 0;
}
