/* random_calls SEED: drives random sequences of driver calls, on several threads and devices, and
 * after each sequence checks the report on its own live trace against the simulator's ledger. */
#include <cuda.h>
#include <jansson.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/programs/random_calls.h"
#include "tests/sim/simgpu.h"

#define THREADS 4
#define SEQUENCES 25
#define MAX_CALLS 40

static struct worker workers[THREADS];
static int devices;

/* Sizes measured around a call are exact only if nothing else moves on the card meanwhile. */
static pthread_rwlock_t quiet = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

unsigned pick(struct worker *worker, unsigned count)
{
    return (unsigned)rand_r(&worker->seed) % count;
}

bool succeeded(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(1);
    }
    return result == CUDA_SUCCESS;
}

static void *run_sequence(void *argument)
{
    struct worker *worker = argument;
    for (unsigned calls = 1 + pick(worker, MAX_CALLS); calls--;) {
        const struct route *route = &routes[pick(worker, route_count)];
        struct held *slot = &worker->slots[pick(worker, SLOTS)];
        if (slot->route)
            route = slot->route;
        else
            slot->device = (int)pick(worker, (unsigned)devices);
        (route->measured ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&quiet);
        OK(cuCtxSetCurrent(worker->contexts[slot->device]));
        if (slot->route) {
            route->release(worker, slot);
            *slot = (struct held){0};
        } else if (route->acquire(worker, slot)) {
            slot->route = route;
        }
        pthread_rwlock_unlock(&quiet);
    }
    return NULL;
}

static uint64_t bytes_at(json_t *device, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(device, key));
}

static void expect(int sequence, const char *key, uint64_t reported, uint64_t expected)
{
    if (reported != expected) {
        fprintf(stderr, "after sequence %d, %s is %lu, not %lu\n", sequence, key, reported,
                expected);
        exit(1);
    }
}

static void compare(int sequence)
{
    FILE *output = popen("vramtrace report --format json", "r");
    json_t *report = json_loadf(output, 0, NULL);
    pclose(output);
    /* Host memory belongs to no card, so the two sides may file it under different ones. */
    uint64_t pinned = 0, truly_pinned = 0;
    for (int i = 0; i < devices; i++) {
        struct simgpu_usage truth;
        json_t *device = json_array_get(json_object_get(report, "devices"), (size_t)i);
        OK(simgpu_usage(i, &truth));
        expect(sequence, "traced", bytes_at(device, "traced_bytes"),
               truth.allocated_bytes + truth.context_bytes + truth.module_bytes +
                   truth.graph_bytes);
        expect(sequence, "managed", bytes_at(device, "managed_bytes"), truth.managed_bytes);
        pinned += bytes_at(device, "pinned_bytes");
        truly_pinned += truth.pinned_bytes;
    }
    expect(sequence, "pinned", pinned, truly_pinned);
    json_decref(report);
}

int main(int argc, char **argv)
{
    OK(cuInit(0));
    OK(cuDeviceGetCount(&devices));
    for (int i = 0; i < THREADS; i++) {
        workers[i].seed = (unsigned)(argc > 1 ? atoi(argv[1]) : 0) * THREADS + (unsigned)i;
        for (int device = 0; device < devices && device < MAX_DEVICES; device++)
            OK(cuDevicePrimaryCtxRetain(&workers[i].contexts[device], device));
    }
    for (int sequence = 0; sequence < SEQUENCES; sequence++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, run_sequence, &workers[i]);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        compare(sequence);
    }
    return 0;
}
