/* usage: lookalike_stacks ROUNDS
 *
 * Each round allocates 1 MiB of weights, 2 MiB of KV cache and 4 MiB of nothing in particular, and
 * then 8 MiB of weights from a signal handler. The first three reach the driver from the same line
 * with the same stack pointer, and the third leaves the others' return addresses lying in its
 * frame. */
#include <alloca.h>
#include <cuda.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

#define MIB (1 << 20)

static uintptr_t level;

static void allocate(size_t bytes)
{
    CUdeviceptr address;
    if (cuMemAlloc(&address, bytes))
        exit(1);
}

static void sink_and_allocate(size_t bytes)
{
    void *unused = alloca((uintptr_t)__builtin_frame_address(0) - level);
    allocate(bytes);
    __asm__ volatile("" : : "r"(unused));
}

void load_weights(size_t bytes)
{
    char unused[256];
    sink_and_allocate(bytes);
    __asm__ volatile("" : : "r"(unused));
}

void allocate_kv_cache(size_t bytes)
{
    char unused[256];
    sink_and_allocate(bytes);
    __asm__ volatile("" : : "r"(unused));
}

static void on_signal(int number)
{
    (void)number;
    allocate((size_t)8 * MIB);
}

void load_model(void)
{
    raise(SIGUSR1);
}

int main(int argc, char **argv)
{
    static void (*const ways[])(size_t) = {load_weights, allocate_kv_cache, sink_and_allocate};
    CUcontext context;
    if (argc != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 2;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL); /* only ever raised */
    level = (uintptr_t)__builtin_frame_address(0) - 4096;
    for (int round = atoi(argv[1]); round > 0; round--) {
        for (int way = 0; way < 3; way++)
            ways[way]((size_t)MIB << way);
        load_model();
    }
    return 0;
}
