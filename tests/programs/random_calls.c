/* random_calls SEED: drives random sequences of driver calls, on several threads and devices, and
 * after each sequence checks the report on its own live trace against the simulator's ledger.
 * At the end it lists the hooked functions that it called. */
#include "tests/programs/random_calls.h"

#include <jansson.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 4
#define SEQUENCES 20
#define MAX_CALLS 60

static const struct route *const routes[] = {
    &plain_route,    &plain_route,  &pinned_route,         &array_route,       &virtual_route,
    &pool_route,     &pool_route,   &module_route,         &graph_route,       &context_route,
    &primary_route,  &limit_route,  &virtual_import_route, &pool_import_route, &ipc_route,
    &external_route, &kernel_route,
};

static struct worker {
    unsigned seed;
    struct held slots[SLOTS];
} workers[THREADS];

static _Thread_local struct worker *worker;
static CUcontext contexts[SHARED_DEVICES];

/* Sizes measured around a call are exact only if nothing else moves on the card meanwhile. */
static pthread_rwlock_t quiet = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

unsigned pick(unsigned count)
{
    return (unsigned)rand_r(&worker->seed) % count;
}

size_t any_size(void)
{
    return 1 + pick(1U << (10 + pick(20)));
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
    worker = argument;
    for (unsigned calls = 1 + pick(MAX_CALLS); calls--;) {
        struct held *slot = &worker->slots[pick(SLOTS)];
        const struct route *route = slot->route ? slot->route : routes[pick(COUNT(routes))];
        if (!slot->route)
            *slot = (struct held){.device = (int)pick(SHARED_DEVICES)};
        (route->measured ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&quiet);
        OK(cuCtxSetCurrent(contexts[slot->device]));
        if (slot->route) {
            route->release(slot);
            slot->route = NULL;
        } else if (route->acquire(slot)) {
            slot->route = route;
        }
        pthread_rwlock_unlock(&quiet);
    }
    return NULL;
}

static uint64_t number_at(json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void expect(int sequence, const char *what, uint64_t reported, uint64_t expected)
{
    if (reported != expected) {
        fprintf(stderr, "after sequence %d, %s is %lu, not %lu\n", sequence, what, reported,
                expected);
        exit(1);
    }
}

static uint64_t on_card(const struct simgpu_usage *usage)
{
    return usage->allocated_bytes + usage->context_bytes + usage->module_bytes + usage->graph_bytes;
}

static void compare(int sequence)
{
    FILE *output = popen("vramtrace report --format json", "r");
    json_t *report = json_loadf(output, 0, NULL), *process;
    pclose(output);
    struct simgpu_usage own, lent[DEVICES];
    lender_usage(lent);

    /* What is listed beside the ledger is on no card, so only its totals have to agree. */
    static const char *const beside[] = {"managed_bytes", "pinned_bytes", "imported_bytes"};
    uint64_t reported[COUNT(beside)] = {0}, expected[COUNT(beside)] = {0}, own_bytes = 0;
    for (int i = 0; i < DEVICES; i++) {
        json_t *device = json_array_get(json_object_get(report, "devices"), (size_t)i);
        OK(simgpu_usage(i, &own));
        expect(sequence, "a card's traced_bytes", number_at(device, "traced_bytes"),
               on_card(&own) + on_card(&lent[i]));
        own_bytes += on_card(&own);
        const uint64_t truths[] = {own.managed_bytes, own.pinned_bytes, own.imported_bytes};
        for (size_t j = 0; j < COUNT(beside); j++) {
            reported[j] += number_at(device, beside[j]);
            expected[j] += truths[j];
        }
    }
    for (size_t j = 0; j < COUNT(beside); j++)
        expect(sequence, beside[j], reported[j], expected[j]);

    size_t i;
    uint64_t reported_own = 0;
    json_array_foreach (json_object_get(report, "processes"), i, process)
        if (number_at(process, "pid") == (uint64_t)getpid())
            reported_own = number_at(process, "traced_bytes");
    expect(sequence, "the borrower's traced_bytes", reported_own, own_bytes);
    json_decref(report);
}

int main(int argc, char **argv)
{
    start_lender();
    OK(cuInit(0));
    for (int device = 0; device < SHARED_DEVICES; device++)
        OK(cuDevicePrimaryCtxRetain(&contexts[device], device));
    for (int i = 0; i < THREADS; i++)
        workers[i].seed = (unsigned)(argc > 1 ? atoi(argv[1]) : 0) * THREADS + (unsigned)i;
    for (int sequence = 0; sequence < SEQUENCES; sequence++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, run_sequence, &workers[i]);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        compare(sequence);
    }
    stop_lender();
    print_functions_reached();
    return 0;
}
